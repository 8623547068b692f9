"""The tasks and algorithms of a search, as a study stores it."""

from collections.abc import Mapping
from typing import Any

from rlsearch.runs.record import JobKey

StoredSearch = Mapping[str, Any]


def task_names(search: StoredSearch) -> list[str]:
    """Empty for a search that has a `host` in the place of `tasks`."""
    return [task["name"] for task in search.get("tasks") or ()]


def algorithm_names(search: StoredSearch) -> list[str]:
    """Empty for a search that has one `algorithm` in the place of `algorithms`."""
    return list(search.get("algorithms") or ())


def job_keys(search: StoredSearch) -> list[JobKey]:
    tasks, algorithms = task_names(search) or [""], algorithm_names(search) or [""]
    return [JobKey(stage, task, name) for stage in ("search", "confirm") for name in algorithms for task in tasks]


def as_stored(key: JobKey, search: StoredSearch) -> JobKey:
    """In the tables, a search's one task goes by its host's name. So a later search can add others beside it."""
    return JobKey(key.stage, key.task or search.get("host") or "", key.algorithm or search.get("algorithm") or "")


def key_columns(search: StoredSearch) -> str:
    """The SQL that selects the `task` and `algorithm` of a key."""
    return ", ".join(name if search.get(f"{name}s") else "''" for name in ("task", "algorithm"))


def on_task(search: StoredSearch, task: str) -> dict[str, Any]:
    """`narrowed`, for what has to do with the host alone."""
    return narrowed({**search, "algorithms": None}, task, "")


def narrowed(search: StoredSearch, task: str, algorithm: str) -> dict[str, Any]:
    """The search of one algorithm on one task that `search` holds, with their names as `task` and `name`."""
    single = {**search, "tasks": None, "algorithms": None}
    if search.get("algorithms"):
        single |= {**search["algorithms"][algorithm], "name": algorithm}
    if search.get("tasks"):
        own = search["tasks"][task_names(search).index(task)]
        single |= {name: value for name, value in own.items() if name not in ("name", "range")} | {"task": task}
        if confirm := search.get("confirm"):
            place = {"host": own["host"], "host_params": own["host_params"]}
            single["confirm"] = {**confirm, **place, "steps": confirm["steps"] or own["steps"]}
    return single
