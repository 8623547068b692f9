"""The paper's learning curve and the scores taken from it."""

from collections.abc import Mapping

import numpy as np

from rlsearch.runs.record import Series

FALLBACK = "average_return"
"""What the objective `score` means in a study none of whose runs gives a `score` of its own."""
DIAGNOSTICS = ("value_loss", "policy_loss", "entropy", "kl", "clip_fraction", "explained_variance", "q_value")
"""The further curves of the built-in learners with networks, each where it applies."""
CURVE_EVERY = 1_000
CURVE_WINDOW = 5_000


def has_own_score(scores: Mapping[str, float]) -> bool:
    """Whether a run's `score` says that its study doesn't rank by the fallback. One that equals that fits both."""
    return "score" in scores and scores["score"] != scores.get(FALLBACK)


def return_curve(episodes: Series, end: int) -> Series:
    """Every 1,000 steps and at `end`, the mean return of the episodes that ended in the last 5,000 steps.

    There is no point where no episode ended in that window.
    """
    steps = np.append(np.arange(CURVE_EVERY, end, CURVE_EVERY), end)
    first, last = (np.searchsorted(episodes.steps, edge, side="right") for edge in (steps - CURVE_WINDOW, steps))
    totals = np.append(0.0, np.cumsum(episodes.values))
    filled = last > first
    return Series.of(steps[filled], (totals[last] - totals[first])[filled] / (last - first)[filled])


def return_scores(curve: Series) -> dict[str, float]:
    return {"average_return": float(curve.values.mean()), "final_return": float(curve.values[-1])}


def step_mean(curve: Series) -> float:
    """A curve's mean over its steps: each point stands for those since the point before.

    For evenly spaced points that is their plain mean. Otherwise the first stands for no more steps than the second.
    """
    steps, at = np.unique(curve.steps, return_inverse=True)
    values, gaps = np.bincount(at, curve.values) / np.bincount(at), np.diff(steps)
    if len(np.unique(gaps)) <= 1:
        return float(values.mean())
    return float(np.average(values, weights=np.append(np.clip(steps[0], 0, gaps[0]), gaps)))
