"""How long work takes on a real device."""

import math
from collections.abc import Mapping
from typing import Any

from rlsearch.spec.job import Job


def run_seconds(job: Job, params: Mapping[str, Any]) -> float:
    """Training, then evaluation. While `eval_episodes` is still to be drawn, it counts as 10."""
    steps, batch, evaluations = job.steps, params.get("batch_size"), params.get("eval_episodes")
    if job.whole_batches and isinstance(batch, int) and batch > 0:
        steps = math.ceil(steps / batch) * batch
    episodes = steps / job.device.episode_steps + (evaluations if isinstance(evaluations, int) else 10)
    return episodes * job.device.episode_seconds
