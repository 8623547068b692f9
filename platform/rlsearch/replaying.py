"""`replay`: makes a stored run again, and says whether it is identical."""

from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rlsearch import usercode
from rlsearch.errors import InputError
from rlsearch.record import RunRecord
from rlsearch.restoring import restore
from rlsearch.study import Study
from rlsearch.worker import execute
from rlsearch_analysis.phrases import listing


def replay(folder: str | Path, config: str, seed: int, *, yes: bool = False) -> pd.DataFrame:
    """A row for the status, each score, the episodes, the curves and the policy: `stored`, `replayed`, `identical`.

    The study is not changed. A run on the arm asks first, unless given `yes`.
    """
    with Study(folder) as study:
        keys = study.keys(study.config_named(config))
        key = next((key for key in keys if key.seed == seed), None)
        if key is None:
            seeds = [str(each) for each in dict.fromkeys(key.seed for key in keys)]
            listed = listing(seeds, 12) or "none yet"
            raise InputError(f"{folder}: '{config}' has no run with seed {seed}. Its seeds: {listed}")
        stored = study.record(key)
        job, task = restore(study, key)
    with usercode.inside(job.folder):
        _ = job.algorithm  # Missing code is bad input, not a run that differs.
        if job.host.robot:
            from rlsearch.robot import run_one_on_arm

            return _compare(stored, run_one_on_arm(job, task, yes=yes))
        # A worker has as many threads as CPUs, and a sum's rounding may depend on that.
        with threadpool_limits(max(1, int(job.algorithm.resources(job.params(task.params)).get("CPU", 1)))):
            return _compare(stored, execute(job, task))


def _compare(stored: RunRecord, again: RunRecord) -> pd.DataFrame:
    rows: list[tuple[str, object, object, bool]] = [
        ("status", stored.status, again.status, stored.status == again.status)
    ]
    for name in dict.fromkeys([*stored.scores, *again.scores]):
        pair = stored.scores.get(name), again.scores.get(name)
        rows.append((name, *pair, pair[0] == pair[1]))
    episodes = len(stored.episodes.steps), len(again.episodes.steps)
    rows.append(("episodes", *episodes, _same(dict(enumerate(stored.episodes)), dict(enumerate(again.episodes)))))
    rows.append(("curves", len(stored.curves), len(again.curves), _same(stored.curves, again.curves)))
    if stored.policy or again.policy:
        kept = ["kept" if record.policy else "none" for record in (stored, again)]
        rows.append(("policy", kept[0], kept[1], _same(stored.policy or {}, again.policy or {})))
    table = pd.DataFrame(rows, columns=["item", "stored", "replayed", "identical"])
    table.attrs = {"error": again.error, "cpus": (stored.details.get("cpu"), again.details.get("cpu"))}
    return table


def _same(first: dict, second: dict) -> bool:
    return first.keys() == second.keys() and all(
        np.asarray(first[name]).tobytes() == np.asarray(second[name]).tobytes() for name in first
    )
