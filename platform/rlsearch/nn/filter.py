"""The running filter that scales observations for a learner's networks."""

from typing import NamedTuple

import numpy as np

from rlsearch_hosts.jit import lean_kernel


class Filter(NamedTuple):
    """Sums over every observation so far, and the mean and standard deviation that follow from them."""

    seen: np.ndarray  # (1,)
    sums: np.ndarray  # (inputs,), as the rest
    squares: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    least_variance: float
    epsilon: float  # added to the variance
    clip: float  # in standard deviations


def _new(inputs: int, prior: float, least_variance: float, epsilon: float, clip: float) -> Filter:
    """It starts as if it had seen `prior` observations of mean 0 and variance 1."""
    sums = np.array([prior]), np.zeros(inputs), np.full(inputs, prior)
    return Filter(*sums, np.zeros(inputs), np.ones(inputs), least_variance, epsilon, clip)


def baselines_filter(inputs: int) -> Filter:
    return _new(inputs, 0.01, 0.01, 0.0, 5.0)


def wrapper_filter(inputs: int) -> Filter:
    """That of Stable-Baselines3's `VecNormalize`, and of Gymnasium's wrappers as CleanRL uses them."""
    return _new(inputs, 1e-4, 0.0, 1e-8, 10.0)


def no_filter(inputs: int) -> Filter:
    """It changes nothing, so long as it absorbs nothing."""
    return _new(inputs, 1.0, 0.0, 0.0, np.inf)


@lean_kernel()
def absorb(f: Filter, observations: np.ndarray) -> None:
    """Update the filter with observations[n, inputs]."""
    f.seen[0] += len(observations)
    for j in range(len(f.sums)):
        for i in range(len(observations)):
            value = np.float64(observations[i, j])
            f.sums[j] += value
            f.squares[j] += value * value
        f.mean[j] = f.sums[j] / f.seen[0]
        f.std[j] = np.sqrt(max(f.squares[j] / f.seen[0] - f.mean[j] * f.mean[j], f.least_variance) + f.epsilon)


@lean_kernel()
def normalise(f: Filter, observations: np.ndarray, x: np.ndarray) -> None:
    """Write the networks' inputs for observations[n, inputs] into the first n rows of x."""
    for j in range(len(f.mean)):
        centre, scale = f.mean[j], 1 / f.std[j]
        for i in range(len(observations)):
            x[i, j] = min(max((observations[i, j] - centre) * scale, -f.clip), f.clip)
