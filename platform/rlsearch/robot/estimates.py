"""How long work takes on a real arm."""

import math
from collections.abc import Mapping
from typing import Any

from rlsearch.job import Job
from rlsearch_hosts.ur5.task import EPISODE_STEPS, STEP

# Between episodes: the stop, and about a radian back at 0.5 rad/s; or SenseAct's waits, 0.5 s and 1.5 × movej_t.
_WAY_HOME = {"ur5": 2.5, "senseact": 6.5}


def episode_seconds(job: Job) -> float:
    return EPISODE_STEPS * STEP + _WAY_HOME.get(job.host_name, 0.0)


def run_seconds(job: Job, params: Mapping[str, Any]) -> float:
    """Training in whole batches, then evaluation. A parameter that is still to be drawn counts as usual."""
    batch, evaluations = (params.get(name) for name in ("batch_size", "eval_episodes"))
    steps = math.ceil(job.steps / batch) * batch if isinstance(batch, int) and batch > 0 else job.steps
    return (steps / EPISODE_STEPS + (evaluations if isinstance(evaluations, int) else 10)) * episode_seconds(job)
