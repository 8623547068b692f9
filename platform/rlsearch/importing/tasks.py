"""A study ranks the runs of one task. So each configuration on each task is stored as a configuration of its own."""

from dataclasses import replace

from rlsearch.importing.found import Found, FoundRun
from rlsearch_analysis.phrases import listing


def keep_tasks_apart(found: Found) -> Found:
    """The task becomes a parameter. Where a name is used on several tasks, every name becomes TASK/NAME."""
    tasks = list(dict.fromkeys(run.task for run in found.runs if run.task))
    shared = len({(run.record.key.config, run.task) for run in found.runs}) > len(found.configs)
    caution = (
        f"These runs are of {len(tasks)} tasks ({listing(tasks)}), whose scores are on different scales. Compare "
        "configurations of one task only: their order across tasks, and so the best of all, means nothing."
    )
    runs = [_with_task(run, shared) for run in found.runs]
    return replace(found, runs=runs, cautions=found.cautions + [caution] * (len(tasks) > 1))


def _with_task(run: FoundRun, in_its_name: bool) -> FoundRun:
    if not run.task:
        return run
    key = run.record.key
    record = replace(run.record, key=key._replace(config=f"{run.task}/{key.config}") if in_its_name else key)
    is_kept = run.task in (record.host, *map(str, run.params.values()))
    return replace(run, record=record, params=run.params if is_kept else {"task": run.task, **run.params})
