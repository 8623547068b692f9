"""Adam, with the bias correction folded into the step size.

With small minibatches, a pass over θ costs as much as the gradient does. So a step is taken piece by piece, as each
vector of the gradient is finished and still in a register.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsearch.nn.vectors import LANES, address_of, aligned_zeros, fma, load, load_like, sqrt_plus, store
from rlsearch_hosts.jit import inner_kernel

BETA1, BETA2 = 0.9, 0.999
TORCH_EPSILON = 1e-8


class Adam(NamedTuple):
    m: np.ndarray  # the first moment, over 1 - β₁
    v: np.ndarray  # the second, over 1 - β₂
    powers: np.ndarray  # β₁ᵗ and β₂ᵗ
    epsilon: float
    corrected: bool  # whether ε is added to the root after its correction, as in torch, or before, as in Baselines


class Step(NamedTuple):
    """One step, ready to be taken. θ and the moments are laid out as the gradient is, this many bytes from it."""

    theta: int
    m: int
    v: int
    rate: float
    epsilon: float


NO_STEP = Step(0, 0, 0, 0.0, 0.0)


def new_adam(theta: np.ndarray, epsilon: float, corrected: bool = False) -> Adam:
    m, v = aligned_zeros(2, len(theta))
    return Adam(m, v, np.ones(2), epsilon, corrected)


@inner_kernel(inlined=False)
def next_step(adam: Adam, theta: np.ndarray, gradient: np.ndarray, step_size: float) -> Step:
    adam.powers[0] *= BETA1
    adam.powers[1] *= BETA2
    scale, origin = math.sqrt(1 - BETA2), address_of(gradient)
    rate = -step_size * math.sqrt(1 - adam.powers[1]) / (1 - adam.powers[0]) * (1 - BETA1) / scale
    epsilon = adam.epsilon / scale * (math.sqrt(1 - adam.powers[1]) if adam.corrected else 1.0)
    return Step(address_of(theta) - origin, address_of(adam.m) - origin, address_of(adam.v) - origin, rate, epsilon)


@inner_kernel()
def descend_vector(step: Step, address: int, i: int, apart: int, g: Any) -> None:
    """Take the step for a vector g of the gradient, in place of `store(address, i, apart, g)`."""
    m = fma(BETA1, load_like(address + step.m, i, apart, g), g)
    store(address + step.m, i, apart, m)
    v = fma(BETA2, load_like(address + step.v, i, apart, g), fma(g, g, 1e-36))  # never 0, for `sqrt_plus`
    store(address + step.v, i, apart, v)
    direction = m / sqrt_plus(v, step.epsilon)
    store(address + step.theta, i, apart, fma(step.rate, direction, load_like(address + step.theta, i, apart, g)))


@inner_kernel()
def descend(step: Step, part: np.ndarray, factor: float) -> None:
    """Take the step for a part of the gradient that is in memory, times `factor`."""
    for i in range(0, len(part), LANES):
        descend_vector(step, address_of(part), i, 0, factor * load(address_of(part), i))


@inner_kernel(inlined=False)
def descend_number(state: np.ndarray, g: float, step_size: float) -> None:
    """torch's Adam for one number. `state` is the number, its two moments, β₁ᵗ and β₂ᵗ."""
    state[1], state[2] = BETA1 * state[1] + (1 - BETA1) * g, BETA2 * state[2] + (1 - BETA2) * g * g
    state[3], state[4] = BETA1 * state[3], BETA2 * state[4]
    state[0] -= step_size * state[1] / (1 - state[3]) / (math.sqrt(state[2] / (1 - state[4])) + TORCH_EPSILON)


@inner_kernel()
def clipping(squared_norm: float, max_norm: float) -> float:
    """The factor that takes a gradient to at most `max_norm`, as torch's `clip_grad_norm_` has it."""
    return min(1.0, max_norm / (math.sqrt(squared_norm) + 1e-6))
