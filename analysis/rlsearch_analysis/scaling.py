"""Scores of different tasks on one scale, where 0 is the worse end of a task's range and 1 the better."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rlsearch_analysis.results import Mode, Results, check_range, sign_of
from rlsearch_analysis.scoring import complete_runs, failure_score, is_good, scored_runs
from rlsearch_analysis.task_scores import Scores, columns_of

# Far beyond any range that means something, and far enough from overflow for sums.
LARGEST = 1e300


class Range(NamedTuple):
    low: float
    high: float
    source: Literal["given", "search", "all runs", "none"]
    """`all runs` where the search's scores don't differ, and `none` where no two scores do."""


def task_ranges(results: Results, score: str = "score") -> dict[str, Range]:
    """Each task's range: as given, or else the lowest and highest of its good search runs."""
    tasks = results.task_names
    for task in results.ranges:
        if task not in tasks:
            hint = "".join(f" Did you mean '{name}'?" for name in get_close_matches(str(task), tasks, n=1))
            raise ValueError(f"There is a range for '{task}', but no such task.{hint}")
    runs = complete_runs(results)
    values = runs[score].astype(float).to_numpy()
    good = is_good(runs).to_numpy() & np.isfinite(values)
    searched = (runs["stage"] == "search").to_numpy()
    of_objective = score in ("score", results.objective)
    ranges = {}
    for task in tasks or [""]:
        own = good & (runs["task"] == task).to_numpy() if len(tasks) > 1 and len(runs) else good
        if of_objective and task in results.ranges:
            ranges[task] = Range(float(results.ranges[task][0]), float(results.ranges[task][1]), "given")
        elif ends := (of_objective and results.search_ranges.get(task)) or _span(values[own & searched]):
            ranges[task] = Range(ends[0], ends[1], "search")
        elif ends := _span(values[own]):
            ranges[task] = Range(ends[0], ends[1], "all runs")
        else:
            ranges[task] = Range(np.nan, np.nan, "none")
    return ranges


def search_ranges(results: Results) -> dict[str, tuple[float, float]]:
    """What to store when confirmation begins, and to give back as `Results.search_ranges`."""
    return {task: (own.low, own.high) for task, own in task_ranges(results).items() if own.source == "search"}


def scaled_runs(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """`scored_runs`, with each `value` scaled by its task's range."""
    runs, ranges = scored_runs(results, stage, score), task_ranges(results, score)
    if runs["failed"].all():
        return runs
    tasks = pd.Index(list(ranges)).get_indexer(runs["task"]) if "task" in runs else np.zeros(len(runs), int)
    low, high = np.array([own[:2] for own in ranges.values()])[tasks].T
    return runs.assign(value=scale(runs["value"].to_numpy(), low, high, results.mode_of(score)))


def ranked_runs(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """The runs as rankings and tests take them: scaled, if there are several tasks."""
    return (scaled_runs if results.several_tasks else scored_runs)(results, stage, score)


def scale(values: np.ndarray, low: Any, high: Any, mode: Mode) -> np.ndarray:
    """A task without a range tells no runs apart, and one without a good run has only the worst. Both give 0."""
    worse, better = (low, high) if sign_of(mode) > 0 else (high, low)
    with np.errstate(all="ignore"):
        half = np.where(np.maximum(np.abs(low), np.abs(high)) > 1, 0.5, 1)  # A wide range's width would overflow.
        scaled = (half * values - half * worse) / (half * better - half * worse)
    return np.clip(np.nan_to_num(scaled), -LARGEST, LARGEST) + 0.0


def scale_scores(
    scores: Mapping[str, Scores],
    ranges: Mapping[Any, tuple[float, float]] | Sequence[tuple[float, float] | None] | None = None,
    mode: Mode = "max",
) -> dict[str, Any]:
    """Each algorithm's scores, in the form given, scaled by each task's range or else by its lowest and highest score.

    `ranges` are by the tasks' names or in their order. NaN is a failed run, and counts as its task's worst score.
    """
    columns = {name: columns_of(own) for name, own in scores.items()}
    tasks = list(dict.fromkeys(task for own in columns.values() for task in own))
    if ranges is not None and not isinstance(ranges, Mapping):
        if len(ranges) != len(tasks):
            raise ValueError(f"There are {len(tasks)} tasks, but {len(ranges)} ranges.")
        ranges = {task: ends for task, ends in zip(tasks, ranges, strict=True) if ends is not None}
    for task, ends in (ranges or {}).items():
        if task not in tasks:
            raise ValueError(f"There is a range for {task!r}, but the tasks are {tasks}.")
        check_range(ends, f"The range of {task!r}")
    for task in tasks:
        sides = [own for own in columns.values() if task in own]
        good = np.concatenate([own[task][np.isfinite(own[task])] for own in sides])
        low, high = (ranges or {}).get(task, _span(good) or (np.nan, np.nan))
        for own in sides:
            own[task] = scale(np.where(np.isfinite(own[task]), own[task], failure_score(good, mode)), low, high, mode)
    return {name: _like(scores[name], own) for name, own in columns.items()}


def _span(values: np.ndarray) -> tuple[float, float] | None:
    return (float(values.min()), float(values.max())) if len(values) and values.min() < values.max() else None


def _like(given: Scores, columns: dict[Any, np.ndarray]) -> Any:
    if isinstance(given, pd.DataFrame):
        return pd.DataFrame(columns, given.index)
    return columns if isinstance(given, Mapping) else np.stack(list(columns.values()), 1).reshape(np.shape(given))
