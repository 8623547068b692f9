"""The value network's side of an update: advantages, and regression on their targets."""

import numpy as np

from rlsearch.algorithms.onpolicy.adam import NO_STEP, Adam, Step, next_step
from rlsearch.algorithms.onpolicy.network import Network, backward, begin_backward, forward_rows
from rlsearch.algorithms.onpolicy.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch_hosts.draws import shuffle
from rlsearch_hosts.jit import kernel, lean_kernel


@kernel()
def gae(
    rewards: np.ndarray, ended: np.ndarray, values: np.ndarray, gamma: float, lam: float
) -> tuple[np.ndarray, np.ndarray]:
    """The standardised advantages and the value targets of n steps. `values` has one more, for the state after them."""
    n = len(rewards)
    advantages, targets = np.empty(n), np.empty(n)
    advantage = mean = variance = 0.0
    for t in range(n - 1, -1, -1):
        future = 0.0 if ended[t] else gamma * (values[t + 1] + lam * advantage)
        advantage = rewards[t] + future - values[t]
        advantages[t], targets[t] = advantage, advantage + values[t]
        mean += advantage
    mean /= n
    for t in range(n):
        variance += (advantages[t] - mean) ** 2
    scale = np.sqrt(n / variance) if variance else 0.0
    for t in range(n):
        advantages[t] = (advantages[t] - mean) * scale
    return advantages, targets


@lean_kernel()
def value_gradient(net: Network, x: np.ndarray, targets: np.ndarray, rows: np.ndarray, step: Step) -> None:
    """Take `step` down the mean squared error over `rows`. With `NO_STEP`, write `net.gradient`."""
    begin_backward(net)
    weight = 2 / len(rows)
    for start in range(0, len(rows), len(net.y)):
        chunk = rows[start : start + len(net.y)]
        forward_rows(net, x, chunk)
        for i in range(len(chunk)):
            net.dy[i, 0] = weight * (net.y[i, 0] - targets[chunk[i]])
        last = start + len(chunk) == len(rows)
        backward(net, net.x, net.hidden, len(chunk), start == 0, step if last else NO_STEP)


@kernel()
def fit_value(
    net: Network,
    adam: Adam,
    x: np.ndarray,
    targets: np.ndarray,
    stream: np.ndarray,
    epochs: int,
    minibatch_size: int,
    step_size: float,
) -> None:
    """Take shuffled passes over the batch, dropping a last partial minibatch."""
    order = np.empty(len(targets), np.uint32)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for _ in range(epochs):
        shuffle(stream, order)
        for start in range(0, len(order) - minibatch_size + 1, minibatch_size):
            step = next_step(adam, net.theta, net.gradient, step_size)
            value_gradient(net, x, targets, order[start : start + minibatch_size], step)
    swap_float_mode(mode)
