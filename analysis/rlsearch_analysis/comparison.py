"""Is A better than B, and how many seeds would tell."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from rlsearch_analysis.estimates import as_sample, varies
from rlsearch_analysis.results import Mode, sign_of
from rlsearch_analysis.scoring import ROUNDING

__all__ = ["Comparison", "compare_scores", "seeds_needed"]

MOST_SEEDS = 2**20


class Difference(NamedTuple):
    """A's mean less B's, with what a test of it needs."""

    test: str
    value: float
    error: float = np.nan
    freedom: float = np.nan
    sd: float = np.nan
    """Of one seed's difference if paired, else of one run."""
    exact_p: float = np.nan

    @property
    def p(self) -> float:
        """Two-sided."""
        if self.test in ("paired t", "Welch"):
            return float(2 * special.stdtr(self.freedom, -abs(self.value) / self.error))
        return self.exact_p


class Comparison(NamedTuple):
    test: str
    """`paired t`, `Welch`, `permutation` where neither side varies, or `none` where a side has under two seeds."""
    difference: float
    """A's mean less B's; for the paired test, on the shared seeds."""
    low: float
    high: float
    p: float
    """Two-sided."""
    chance_better: float
    """The share of pairs of a run of A and a run of B that A wins, a draw counting half."""
    shared_seeds: int
    """How many the paired test used, else 0."""
    seeds_needed: float
    """Of each, to find a true difference of this size four times in five."""


def compare_scores(a: ArrayLike, b: ArrayLike, paired: bool = False, mode: Mode = "max") -> Comparison:
    """Compare two configurations' scores, with a 95% interval of the difference.

    With `paired`, two series are matched by their index, which holds the seeds, and two arrays by position.
    """
    first, second = as_sample(a), as_sample(b)
    shared = None
    if paired and isinstance(a, pd.Series) and isinstance(b, pd.Series):
        if not (a.index.is_unique and b.index.is_unique):
            raise ValueError("Paired scores need each seed once. Take the mean of a seed's repeats first.")
        shared = (a - b).dropna().to_numpy(float)
    elif paired:
        if len(first) != len(second):
            raise ValueError(f"Paired scores must be equally many, but are {len(first)} and {len(second)}.")
        shared = first - second
    found = difference(first, second, shared)
    half = special.stdtrit(found.freedom, 0.975) * found.error
    is_paired = found.test == "paired t"
    return Comparison(
        test=found.test,
        difference=found.value,
        low=float(found.value - half),
        high=float(found.value + half),
        p=found.p,
        chance_better=chance_better(sign_of(mode) * first, sign_of(mode) * second),
        shared_seeds=int(found.freedom) + 1 if is_paired else 0,
        seeds_needed=float(seeds_needed(found.value, found.sd, paired=is_paired)),
    )


def difference(a: np.ndarray, b: np.ndarray, shared: np.ndarray | None) -> Difference:
    """Choose the test. `shared` holds the differences on the seeds that both have."""
    if not len(a) or not len(b):
        return Difference("none", np.nan)
    gap = float(a.mean() - b.mean())
    if min(len(a), len(b)) < 2:
        return Difference("none", gap)
    rounding = ROUNDING * max(np.abs(a).max(), np.abs(b).max())
    # Pairing on a few seeds of many would throw most runs away. And differences that are all the same would give
    # certainty from two seeds, so those are judged by the runs' own spread.
    if shared is not None and len(shared) >= max(2, min(len(a), len(b)) / 2):
        sd = float(shared.std(ddof=1))
        if rounding < sd < np.inf:
            return Difference("paired t", float(shared.mean()), sd / np.sqrt(len(shared)), len(shared) - 1, sd)
    if varies(a) or varies(b):
        sizes = np.array([len(a), len(b)])
        variances = np.array([a.var(ddof=1), b.var(ddof=1)])
        parts = variances / sizes
        freedom = 1 / ((parts / parts.sum()) ** 2 / (sizes - 1)).sum()
        return Difference("Welch", gap, float(np.sqrt(parts.sum())), float(freedom), float(np.sqrt(variances.mean())))
    if abs(gap) <= rounding:
        return Difference("permutation", 0.0, exact_p=1.0)
    return Difference("permutation", gap, exact_p=float(2 / special.comb(len(a) + len(b), len(a))))


def chance_better(a: np.ndarray, b: np.ndarray) -> float:
    """Mann and Whitney's U over the number of pairs; higher scores win."""
    if not len(a) or not len(b):
        return np.nan
    b = np.sort(b)
    return float((b.searchsorted(a, "left") + b.searchsorted(a, "right")).mean() / (2 * len(b)))


def holm(p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P-values corrected by Holm's method, and what each was multiplied by. NaN stays NaN, and counts as a test."""
    order = np.argsort(p, kind="stable")
    factor, corrected = np.empty(len(p)), np.empty(len(p))
    factor[order] = np.arange(len(p), 0, -1)
    corrected[order] = np.maximum.accumulate((p * factor)[order])
    return np.minimum(corrected, 1), factor


def seeds_needed(
    gap: ArrayLike, sd: ArrayLike, paired: ArrayLike = False, level: ArrayLike = 0.05, power: float = 0.8
) -> np.ndarray:
    """The seeds of each configuration with which a two-sided t test at `level` finds `gap` with this `power`.

    `sd` is that of one run, or if `paired` that of one seed's difference. Past a million seeds the answer is infinite,
    and without a spread it is NaN. Arguments may be arrays.
    """
    spread = np.asarray(sd, float)
    effect = np.abs(np.asarray(gap, float)) / np.where(spread > 0, spread, np.nan)
    effect, groups, levels = np.broadcast_arrays(effect, np.where(paired, 1, 2), np.asarray(level, float))
    too_few, enough = np.ones(effect.shape), np.full(effect.shape, 1.0 + MOST_SEEDS)
    for _ in range(MOST_SEEDS.bit_length() - 1 if effect.size else 0):
        seeds = (too_few + enough) // 2
        freedom = groups * (seeds - 1)
        # Far beyond any critical value the power is 1, and SciPy's series for it is slow.
        shift = np.minimum(np.nan_to_num(effect) * np.sqrt(seeds / groups), 200)
        reached = stats.nct.sf(-special.stdtrit(freedom, levels / 2), freedom, shift) >= power
        too_few, enough = np.where(reached, too_few, seeds), np.where(reached, seeds, enough)
    return np.where(np.isnan(effect), np.nan, np.where(enough > MOST_SEEDS, np.inf, enough))[()]
