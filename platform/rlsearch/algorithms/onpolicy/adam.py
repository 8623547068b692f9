"""Adam as OpenAI Baselines has it: the bias correction is folded into the step size."""

import math
from typing import NamedTuple

import numpy as np

from rlsearch.algorithms.onpolicy.vectors import LANES, aligned_zeros, fma, load, rsqrt, splat, store
from rlsearch_hosts.jit import lean_kernel

BETA1, BETA2 = 0.9, 0.999


class Adam(NamedTuple):
    m: np.ndarray  # the first moment, over 1 - β₁
    v: np.ndarray  # the second, over 1 - β₂
    powers: np.ndarray  # β₁ᵗ and β₂ᵗ
    epsilon: float


def new_adam(theta: np.ndarray, epsilon: float) -> Adam:
    m, v = aligned_zeros(2, len(theta))
    return Adam(m, v, np.ones(2), epsilon)


@lean_kernel()
def descend(adam: Adam, theta: np.ndarray, gradient: np.ndarray, step_size: float) -> None:
    """Take one step, and clear the gradient for the next."""
    adam.powers[0] *= BETA1
    adam.powers[1] *= BETA2
    scale = math.sqrt(1 - BETA2)
    rate = splat(-step_size * math.sqrt(1 - adam.powers[1]) / (1 - adam.powers[0]) * (1 - BETA1) / scale)
    epsilon = splat(adam.epsilon / scale)
    for i in range(0, len(theta), LANES):
        g = load(gradient.ctypes.data, i)
        m = fma(BETA1, load(adam.m.ctypes.data, i), g)
        v = fma(BETA2, load(adam.v.ctypes.data, i), fma(g, g, 1e-36))  # never 0, so that v / √v is √v
        store(theta.ctypes.data, i, fma(rate, m / fma(v, rsqrt(v), epsilon), load(theta.ctypes.data, i)))
        store(adam.m.ctypes.data, i, m)
        store(adam.v.ctypes.data, i, v)
        store(gradient.ctypes.data, i, splat(0.0))
