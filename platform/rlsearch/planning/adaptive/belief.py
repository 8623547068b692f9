"""What the runs so far say about any configuration."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rlsearch.planning.adaptive.features import Features, Points
from rlsearch.planning.adaptive.model import MEAN, Kernel, Posterior, Rows
from rlsearch.planning.adaptive.scores import Reading, targets

_OFF_CENTRE = 0.3
"""Users put a range around what they think good, so a corner is expected to do a little worse than the middle."""
_MOST_RUNS = 2_000
"""The model's cost is cubic in its runs, so beyond this many it keeps the best half, and a random half."""


class Belief:
    """One model is of the scores of runs that weren't lost, in the units of `targets.y`. Another is of that risk."""

    def __init__(self, features: Features, runs: Rows, readings: Sequence[Reading]) -> None:
        self.features, self.runs, self.targets = features, runs, targets(readings)
        kept = self.kept = self._kept()
        lost = self.targets.lost[kept]
        scored = kept if lost.all() else kept[~lost]
        modelled = runs.take(scored)
        residuals = self.targets.y[scored] - self.prior(modelled.points)
        self.kernel = Kernel.fitted(features, modelled, residuals)
        self.posterior = Posterior(self.kernel, modelled, residuals)
        self._risks = None
        if 0 < lost.mean() < 1:
            y = (lost - lost.mean()) / lost.std()
            kernel = Kernel.fitted(features, runs.take(kept), y).without_own()
            self._risks = lost.mean(), lost.std(), Posterior(kernel, runs.take(kept), y)

    @staticmethod
    def prior(points: Points) -> np.ndarray:
        return -_OFF_CENTRE * points.off_centre

    def mean(self, means: Rows) -> np.ndarray:
        """With the risk of a lost run counted in."""
        return self._at_risk(means, self.risk(means))

    def promise(self, means: Rows) -> np.ndarray:
        risk = self.risk(means)
        return self._at_risk(means, risk) + 2 * (1 - risk) * np.sqrt(self.posterior.variance_of_means(means))

    @cached_property
    def worth(self) -> dict[int, float]:
        """Of each configuration that has a run, the best first.

        The model smooths over poor and lost runs, so here a configuration also answers for its own.
        One with no good run is last.
        """
        configs, first, position = np.unique(self.runs.config, return_index=True, return_inverse=True)
        runs, lost = np.bincount(position), np.bincount(position, self.targets.lost)
        means = means_of(self.runs.points.take(first), configs)
        risk = np.maximum(self.risk(means), lost / runs)
        worth = self._at_risk(means, risk) - np.bincount(position, self.targets.shortfall) / runs
        return {int(configs[index]): float(worth[index]) for index in np.lexsort((-worth, lost == runs))}

    def risk(self, means: Rows) -> np.ndarray:
        """The chance that a run is lost, by a second model. Luck on a few seeds doesn't clear a risky region."""
        if not self._risks:
            return np.zeros(len(means.seed))
        common, spread, posterior = self._risks
        return (common + spread * posterior.mean(means)).clip(0, 1)

    def _at_risk(self, means: Rows, risk: np.ndarray) -> np.ndarray:
        return (1 - risk) * (self.prior(means.points) + self.posterior.mean(means)) + risk * self.targets.loss

    def _kept(self) -> np.ndarray:
        y, configs = self.targets.y, self.runs.config
        if len(y) <= _MOST_RUNS:
            return np.arange(len(y))
        means = np.bincount(configs, y)[configs] / np.bincount(configs)[configs]
        best, others = np.split(np.argsort(-means, kind="stable"), [_MOST_RUNS // 2])
        return np.sort(np.r_[best, np.random.default_rng(0).choice(others, _MOST_RUNS // 2, replace=False)])


def means_of(points: Points, configs: np.ndarray) -> Rows:
    return Rows(points, configs, np.full(len(configs), MEAN))
