"""A Gaussian process over runs. With x the configuration and s the seed, a run's standardised score is

    y = level + joint(x) + Σ alone_j(x_j) + own(x)  +  luck(s) + luck(s, x) + noise

The terms on the left are the configuration's mean over seeds, which is what a search is after. `level` is a
constant and a bowl around the middle of the ranges, `joint` is Matérn 3/2 with a weight for each factor, `alone_j` is
one factor's effect by itself, and `own` is what no neighbour shares.
Seed s is the same for every configuration, so `luck(s)` is common to all its runs, and `luck(s, x)` to similar ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from rlsearch.planning.adaptive.features import Features, Points

MEAN = -1
"""In the place of a seed: the mean over all seeds."""


class Variances(NamedTuple):
    joint: float
    alone: float
    own: float
    noise: float
    seed: float
    seed_by_config: float


# The priors are log-normal: these are their medians, and the standard deviations of their logarithms.
_VARIANCES, _VARIANCE_SPREADS = Variances(0.6, 0.3, 0.1, 0.25, 0.03, 0.03), Variances(1, 1, 1, 1, 1.5, 1.5)
_WEIGHT, _WEIGHT_SPREAD = 0.3, 1.5
_FIT_STEPS = 10
_MOST_TO_FIT = 300
"""The variances and weights are fitted to this many runs at most, since each step's cost is cubic in that."""
_JITTER = 1e-6
_BOWL_SPREAD = 0.3
"""How far the data may correct the belief that the middle of a range is best (`Belief.prior`), or reverse it."""


class Rows(NamedTuple):
    """Runs, made or not, and configurations' means."""

    points: Points
    config: np.ndarray
    """Whole numbers that are equal for equal configurations."""
    seed: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.points.take(rows), self.config[rows], self.seed[rows])

    @staticmethod
    def join(*parts: "Rows") -> "Rows":
        points, configs, seeds = zip(*parts, strict=True)
        return Rows(Points(*map(np.concatenate, zip(*points, strict=True))), *map(np.concatenate, (configs, seeds)))


class Kernel:
    def __init__(self, features: Features, logarithms: np.ndarray) -> None:
        """`logarithms` are those of each factor's weight, and then of the variances."""
        self._features, self.logarithms = features, logarithms
        self._weights = np.exp(logarithms[: len(features.factors)])
        self._shares = self._weights / self._weights.sum()
        self.variances = Variances(*np.exp(logarithms[len(features.factors) :]))

    @classmethod
    def fitted(cls, features: Features, runs: Rows, y: np.ndarray) -> "Kernel":
        """A few steps of Rprop up the posterior, from the priors' medians. So it depends on the data alone."""
        factors = len(features.factors)
        medians = np.log([*[_WEIGHT] * factors, *_VARIANCES])
        spreads = np.array([*[_WEIGHT_SPREAD] * factors, *_VARIANCE_SPREADS])
        if len(y) > _MOST_TO_FIT:  # Whole configurations, since their seeds show the noise.
            lots = np.random.default_rng(0).random(runs.config.max() + 1)
            kept = np.argsort(lots[runs.config], kind="stable")[:_MOST_TO_FIT]
            runs, y = runs.take(kept), y[kept]
        logarithms, steps, last = medians, np.full(len(medians), 0.6), np.zeros(len(medians))
        for _ in range(_FIT_STEPS if y.any() else 0):
            slope = cls(features, logarithms).likelihood_gradient(runs, y) - (logarithms - medians) / spreads**2
            direction = np.sign(slope)
            steps = np.clip(steps * np.select([direction * last > 0, direction * last < 0], [1.2, 0.5], 1), 0.08, 0.8)
            logarithms, last = logarithms + direction * steps, direction
        return cls(features, logarithms)

    def without_own(self) -> "Kernel":
        """What was a configuration's own counts as noise, so each is judged together with its neighbours."""
        v = self.variances
        variances = v._replace(own=_JITTER, noise=v.noise + v.own)
        return Kernel(self._features, np.log([*self._weights, *variances]))

    def __call__(self, a: Rows, b: Rows) -> np.ndarray:
        """The prior covariance, without the noise."""
        return self._covariance(self._terms(a, b)[0])

    def of_runs(self, runs: Rows) -> np.ndarray:
        return self._with_noise(self(runs, runs))

    def variance_of_means(self, points: Points) -> np.ndarray:
        v = self.variances
        alone = points.basis**2 @ self._shares[self._features.of_basis]
        return 1 + (_BOWL_SPREAD * points.off_centre) ** 2 + v.joint + v.own + v.alone * alone

    def likelihood_gradient(self, runs: Rows, y: np.ndarray) -> np.ndarray:
        """Of the log marginal likelihood, by `logarithms`: each is the sum of W × ∂K, with W = (ααᵀ - K⁻¹) / 2."""
        v, features, (x, basis, _) = self.variances, self._features, runs.points
        (_, joint, alone, own, seed), decay = terms = self._terms(runs, runs)
        inverse = lapack.dpotri(cholesky(self._with_noise(self._covariance(terms[0])), lower=True), lower=True)[0]
        inverse += np.tril(inverse, -1).T
        alpha = inverse @ y
        w = (np.outer(alpha, alpha) - inverse) / 2

        by_distance = -1.5 * w * (v.joint + v.seed_by_config * seed) * decay  # by the squared distance
        by_column = 2 * ((x**2).T @ by_distance.sum(axis=1) - ((by_distance @ x) * x).sum(axis=0))
        by_share = v.alone * np.bincount(features.of_basis, ((w @ basis) * basis).sum(axis=0))
        by_weight = self._weights * np.bincount(features.of_column, by_column)
        by_weight += self._shares * (by_share - self._shares @ by_share)
        sums = (w * joint).sum(), (w * alone).sum(), w[own].sum(), w.trace(), w[seed].sum(), (w * joint)[seed].sum()
        return np.append(by_weight, np.multiply(v, sums))

    def _terms(self, a: Rows, b: Rows) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        scale = np.sqrt(self._weights[self._features.of_column])
        xa, xb = a.points.x * scale, b.points.x * scale
        r = np.sqrt(3 * np.maximum((xa**2).sum(axis=1)[:, None] + (xb**2).sum(axis=1) - 2 * xa @ xb.T, 0))
        decay = np.exp(-r)
        alone = (a.points.basis * self._shares[self._features.of_basis]) @ b.points.basis.T
        same_seed = (a.seed[:, None] == b.seed) & (b.seed != MEAN)
        level = 1 + np.outer(_BOWL_SPREAD**2 * a.points.off_centre, b.points.off_centre)
        return (level, (1 + r) * decay, alone, a.config[:, None] == b.config, same_seed), decay

    def _covariance(self, terms: tuple[np.ndarray, ...]) -> np.ndarray:
        v, (level, joint, alone, own, seed) = self.variances, terms
        return level + v.joint * joint + v.alone * alone + v.own * own + seed * (v.seed + v.seed_by_config * joint)

    def _with_noise(self, covariance: np.ndarray) -> np.ndarray:
        covariance[np.diag_indices(len(covariance))] += self.variances.noise + _JITTER
        return covariance


class Posterior:
    """What is known once the `runs` have scored `y`."""

    def __init__(self, kernel: Kernel, runs: Rows, y: np.ndarray) -> None:
        self.kernel, self._runs = kernel, runs
        self._factor = cholesky(kernel.of_runs(runs), lower=True)
        self._alpha = cho_solve((self._factor, True), y)

    def mean(self, rows: Rows) -> np.ndarray:
        return self.kernel(rows, self._runs) @ self._alpha

    def variance_of_means(self, rows: Rows) -> np.ndarray:
        return np.maximum(self.kernel.variance_of_means(rows.points) - (self._explained(rows) ** 2).sum(axis=0), 0)

    def covariance(self, rows: Rows) -> np.ndarray:
        """Without the noise."""
        explained = self._explained(rows)
        return self.kernel(rows, rows) - explained.T @ explained

    def _explained(self, rows: Rows) -> np.ndarray:
        return solve_triangular(self._factor, self.kernel(self._runs, rows), lower=True, check_finite=False)
