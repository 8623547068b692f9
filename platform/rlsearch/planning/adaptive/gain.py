"""Which runs are worth most: those that are most likely to change the answer, and by most."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr


def most_telling(means: np.ndarray, covariance: np.ndarray, noise: float, pending: int) -> Iterator[int]:
    """Possible runs, by their number, each the best one given that those before it will be made.

    `covariance` is over the configurations whose `means` are given, then the `pending` runs, then the possible ones.
    A run is worth its knowledge gradient (Frazier, Powell and Dayanik, 2009), taken between the leader and the rival
    that it is likeliest to bring ahead. A run that is yet to end leaves the means as they are, but what it will
    tell is known, and is taken off the worth of the others.
    """
    configs, leader = len(means), means.argmax()
    behind = (means - means[leader])[:, None]
    # (rivals, runs): how each rival's gap to the leader goes with each run
    gaps = covariance[:configs, configs:] - covariance[leader, configs:]
    runs = covariance[configs:, configs:] + noise * np.eye(len(covariance) - configs)
    left = np.arange(len(runs)) >= pending
    for turn in range(len(runs)):
        run = turn
        if turn >= pending:
            spread = np.abs(gaps[:, left]) / np.sqrt(runs.diagonal()[left]) + 1e-12
            z = behind / spread
            worth = (spread * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))).max(axis=0)
            run = int(np.flatnonzero(left)[worth.argmax()])
            left[run] = False
            yield run - pending
        slope = runs[run] / runs[run, run]
        gaps, runs = gaps - np.outer(gaps[:, run], slope), runs - np.outer(runs[:, run], slope)
