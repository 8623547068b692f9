"""A network's outputs as a Gaussian or a categorical distribution over actions, and the derivatives of that.

A Gaussian's means are the outputs, and its log standard deviations are the last part of θ. A categorical's logits are
the outputs, and its actions are one-hot.
"""

import math

import numpy as np

from rlsearch.nn.layout import log_std_at
from rlsearch.nn.network import Network, forward_rows
from rlsearch_hosts.jit import inner_kernel, lean_kernel


@inner_kernel()
def log_sum_exp(y: np.ndarray, i: int) -> float:
    """The logarithm of the sum of exponentials of the logits y[i]."""
    largest, summed = np.float64(y[i, 0]), 0.0
    for o in range(y.shape[1]):
        largest = max(largest, y[i, o])
    for o in range(y.shape[1]):
        summed += math.exp(y[i, o] - largest)
    return largest + math.log(summed)


@inner_kernel(inlined=False)
def chunk_log_probabilities(
    net: Network, discrete: bool, actions: np.ndarray, rows: np.ndarray, log_p: np.ndarray
) -> None:
    """From `net.y`, write the log-probabilities of actions[rows], up to a constant, and into `net.dy` their slopes."""
    for i in range(len(rows)):
        log_p[i] = 0.0
    if discrete:
        for i in range(len(rows)):
            normaliser = log_sum_exp(net.y, i)
            for o in range(net.shape.outputs):
                log_p[i] += actions[rows[i], o] * (net.y[i, o] - normaliser)
                net.dy[i, o] = actions[rows[i], o] - math.exp(net.y[i, o] - normaliser)
        return
    for o in range(net.shape.outputs):
        log_std = np.float64(net.theta[log_std_at(net.shape, o)])
        precision = math.exp(-2 * log_std)
        for i in range(len(rows)):
            error = np.float64(actions[rows[i], o]) - net.y[i, o]
            log_p[i] -= 0.5 * precision * error * error + log_std
            net.dy[i, o] = precision * error


def log_probabilities(
    net: Network, discrete: bool, x: np.ndarray, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability of each action, up to a constant, and the outputs y[n, outputs] that it came from."""
    log_p, y = np.empty(len(actions)), np.empty(actions.shape, np.float32)
    _log_probabilities(net, discrete, x, actions, np.empty(len(net.y), np.uint32), log_p, y)
    return log_p, y


@lean_kernel()
def _log_probabilities(
    net: Network, discrete: bool, x: np.ndarray, actions: np.ndarray, rows: np.ndarray, log_p: np.ndarray, y: np.ndarray
) -> None:
    for start in range(0, len(actions), len(rows)):
        n = min(len(rows), len(actions) - start)
        for i in range(n):
            rows[i] = start + i
        forward_rows(net, x, rows[:n])
        chunk_log_probabilities(net, discrete, actions, rows[:n], log_p[start:])
        for o in range(net.shape.outputs):
            for i in range(n):
                y[start + i, o] = net.y[i, o]


@inner_kernel()
def _subtract_entropy_slope(y: np.ndarray, dy: np.ndarray, i: int, weight: float) -> None:
    normaliser, entropy = log_sum_exp(y, i), 0.0
    for o in range(y.shape[1]):
        entropy -= math.exp(y[i, o] - normaliser) * (y[i, o] - normaliser)
    for o in range(y.shape[1]):
        dy[i, o] += weight * math.exp(y[i, o] - normaliser) * (y[i, o] - normaliser + entropy)


@inner_kernel()
def chain_to_outputs(
    net: Network, discrete: bool, actions: np.ndarray, rows: np.ndarray, slopes: np.ndarray, entropy_weight: float
) -> None:
    """After `chunk_log_probabilities`, write `net.dy`, and add to the gradient of the log standard deviations.

    The loss has the derivative slopes[i] with respect to log π of row i, and -`entropy_weight` to each row's entropy.
    """
    for o in range(net.shape.outputs):
        d_log_std = -entropy_weight * len(rows)
        for i in range(len(rows)):
            d_log_std += slopes[i] * (net.dy[i, o] * (actions[rows[i], o] - net.y[i, o]) - 1)
            net.dy[i, o] *= slopes[i]
        if not discrete:
            net.gradient[log_std_at(net.shape, o)] += d_log_std
    if discrete and entropy_weight:
        for i in range(len(rows)):
            _subtract_entropy_slope(net.y, net.dy, i, entropy_weight)
