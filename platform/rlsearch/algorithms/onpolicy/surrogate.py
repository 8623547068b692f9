"""The policy's objective, for a Gaussian or a categorical policy, and its gradient.

The objective is the mean of min(ratio × advantage, clipped ratio × advantage) + entropy_coef × entropy. TRPO's has an
infinite `clip`.
"""

import math
from typing import NamedTuple

import numpy as np

from rlsearch.algorithms.onpolicy.adam import NO_STEP, Step
from rlsearch.algorithms.onpolicy.network import Network, backward, begin_backward, forward_rows, log_std_at
from rlsearch_hosts.jit import kernel, lean_kernel


class Samples(NamedTuple):
    """A batch, as an update sees it."""

    discrete: bool
    x: np.ndarray  # (n, inputs), filtered
    actions: np.ndarray  # (n, outputs): unclipped, or one-hot
    advantages: np.ndarray  # (n,)
    old_log_p: np.ndarray  # (n,)
    old_y: np.ndarray  # (n, outputs): the policy's means or logits before the update


@lean_kernel(forceinline=True)
def log_sum_exp(y: np.ndarray, i: int) -> float:
    """The logarithm of the sum of exponentials of the logits y[i]."""
    largest, summed = np.float64(y[i, 0]), 0.0
    for o in range(y.shape[1]):
        largest = max(largest, y[i, o])
    for o in range(y.shape[1]):
        summed += math.exp(y[i, o] - largest)
    return largest + math.log(summed)


@lean_kernel()
def _log_p(net: Network, discrete: bool, actions: np.ndarray, rows: np.ndarray, log_p: np.ndarray) -> None:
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


@kernel()
def log_probabilities(
    net: Network, discrete: bool, x: np.ndarray, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability of each action, up to a constant, and the outputs y[n, outputs] that it came from."""
    log_p, y = np.empty(len(actions)), np.empty(actions.shape, np.float32)
    rows = np.empty(len(net.y), np.uint32)
    for start in range(0, len(actions), len(rows)):
        n = min(len(rows), len(actions) - start)
        for i in range(n):
            rows[i] = start + i
        forward_rows(net, x, rows[:n])
        _log_p(net, discrete, actions, rows[:n], log_p[start:])
        for o in range(net.shape.outputs):
            for i in range(n):
                y[start + i, o] = net.y[i, o]
    return log_p, y


@lean_kernel(forceinline=True)
def _subtract_entropy_slope(y: np.ndarray, dy: np.ndarray, i: int, weight: float) -> None:
    normaliser, entropy = log_sum_exp(y, i), 0.0
    for o in range(y.shape[1]):
        entropy -= math.exp(y[i, o] - normaliser) * (y[i, o] - normaliser)
    for o in range(y.shape[1]):
        dy[i, o] += weight * math.exp(y[i, o] - normaliser) * (y[i, o] - normaliser + entropy)


@lean_kernel()
def policy_gradient(
    net: Network, samples: Samples, rows: np.ndarray, clip: float, entropy_coef: float, step: Step
) -> None:
    """Take `step` down the loss over `rows`, which is minus the objective. With `NO_STEP`, write `net.gradient`."""
    begin_backward(net)
    weight = 1 / len(rows)
    for start in range(0, len(rows), len(net.y)):
        chunk = rows[start : start + len(net.y)]
        forward_rows(net, samples.x, chunk)
        slopes = net.per_sample  # first log p, then the loss's derivative with respect to it
        _log_p(net, samples.discrete, samples.actions, chunk, slopes)
        for i in range(len(chunk)):
            ratio, advantage = math.exp(slopes[i] - samples.old_log_p[chunk[i]]), samples.advantages[chunk[i]]
            clipped = (ratio - 1) * math.copysign(1.0, advantage) > clip
            slopes[i] = 0.0 if clipped else -weight * ratio * advantage
        for o in range(net.shape.outputs):
            d_log_std = -weight * entropy_coef * len(chunk)
            for i in range(len(chunk)):
                d_log_std += slopes[i] * (net.dy[i, o] * (samples.actions[chunk[i], o] - net.y[i, o]) - 1)
                net.dy[i, o] *= slopes[i]
            if not samples.discrete:
                net.gradient[log_std_at(net.shape, o)] += d_log_std
        if samples.discrete and entropy_coef:
            for i in range(len(chunk)):
                _subtract_entropy_slope(net.y, net.dy, i, weight * entropy_coef)
        last = start + len(chunk) == len(rows)
        backward(net, net.x, net.hidden, len(chunk), start == 0, step if last else NO_STEP)
