"""Learning progress, ζ (equations 6 and 7)."""

import math
from typing import NamedTuple

import numpy as np

from rlsearch_hosts.jit import lean_kernel

FIRST_ZETA = 10.0
LEAST_ZETA = 1e-3


class Progress(NamedTuple):
    """How ζ is worked out. With a `window` of 0 it isn't."""

    window: int = 0
    alpha: float = 0.0
    prior: float = 0.0
    absolute: bool = False


@lean_kernel(forceinline=True)
def zeta(progress: Progress, counts: np.ndarray, earlier: np.ndarray, visits: int, states: int) -> float:
    """How much a pair's last `window` visits lowered its cross-validation loss, plus a share of the losses' spread.

    `counts` are its arrivals in each state that it has led to, `visits` in all. `earlier` leaves out that window.
    """
    if visits <= progress.window:
        return FIRST_ZETA
    loss, variance = _cross_validation(counts, visits, progress.prior, states)
    gain = _cross_validation(earlier, visits - progress.window, progress.prior, states)[0] - loss
    return max((abs(gain) if progress.absolute else gain) + progress.alpha * math.sqrt(variance), LEAST_ZETA)


@lean_kernel(forceinline=True)
def _cross_validation(counts: np.ndarray, visits: int, prior: float, states: int) -> tuple[float, float]:
    """The mean and variance, over the visits, of the loss in predicting each from all the others."""
    seen = mean = squares = 0.0
    for count in counts:
        if count:
            loss = -math.log((count - 1 + prior) / (visits - 1 + states * prior))
            # Welford's update, by `count` equal losses at once.
            surprise = loss - mean
            weight = count / (seen + count)
            mean += weight * surprise
            squares += seen * weight * surprise * surprise
            seen += count
    return mean, squares / visits
