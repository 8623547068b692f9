"""The multiply-adds that a configuration needs, and how fast this core can do them."""

import time
from itertools import pairwise
from typing import Any

import numpy as np

from rlsearch.algorithms.ppo import PPO


def multiply_adds(p: Any) -> float:
    """The fewest that the algorithm needs for each step on the simulator, with a line search that succeeds at once."""
    first = 8 * p.hidden_size
    policy, value = (first + ((p.hidden_layers - 1) * p.hidden_size + outputs) * p.hidden_size for outputs in (2, 1))
    policy_back, value_back = 2 * policy - first, 2 * value - first  # the input needs no derivative
    before_update = 2 * policy + value  # acting, the old policy's outputs, the values
    if isinstance(p, PPO.params):
        return before_update + p.epochs * (policy + policy_back + value + value_back)
    fisher = (p.cg_iters + 1) * 2 * policy_back / 5
    return before_update + policy_back + fisher + policy + p.vf_iters * (value + value_back)


def multiply_adds_of_ppo(p: Any, inputs: int, actions: int) -> float:
    """For each step on any task."""
    policy, value = _weights(p, inputs, actions), _weights(p, inputs, 1)
    return policy + value + p.epochs * (3 * (policy + value) - 2 * inputs * p.widths[0])


def multiply_adds_of_sac(p: Any, inputs: int, actions: int) -> float:
    """For each step, with its one update."""
    policy, q = _weights(p, inputs, 2 * actions), _weights(p, inputs + actions, 1)
    first = inputs * p.widths[0]  # An observation needs no derivative.
    targets, critics = policy + 2 * q, 2 * (3 * q - first - actions * p.widths[0])
    return policy + p.minibatch_size * (targets + critics + 3 * policy - first + 2 * (2 * q - first))


def _weights(p: Any, inputs: int, outputs: int) -> int:
    return sum(a * b for a, b in pairwise([inputs, *p.widths, outputs]))


def matrix_rate(seconds: float = 1.0) -> float:
    """Multiply-adds a second on float32 matrices of 512 × 512, by the faster of NumPy's BLAS and torch's oneDNN.

    A BLAS that doesn't know the CPU leaves its widest vectors unused, and would flatter us.
    """
    import torch

    torch.set_num_threads(1)
    square = np.ones((512, 512), np.float32)
    blocked = torch.from_numpy(square).to_mkldnn()
    rates = []
    for product in (lambda: square @ square, lambda: torch.nn.functional.linear(blocked, blocked)):
        product()
        count, start = 0, time.process_time()
        while (elapsed := time.process_time() - start) < seconds:
            product()
            count += 512**3
        rates.append(count / elapsed)
    return max(rates)
