"""Acrobot: two links of 1 kg and 1 m to swing up by the joint between them (Sutton, 1996), as Gymnasium has it."""

import math

import gymnasium
import numpy as np

from rlsearch_hosts import compiled
from rlsearch_hosts.jit import inner_kernel
from rlsearch_hosts.standard.twin import Classic, Twin, classic_twin, clip, time_is_up, uniform

GRAVITY, SECONDS = 9.8, 0.2
MAX_SPEEDS = 4 * math.pi, 9 * math.pi

Four = tuple[float, float, float, float]


class Acrobot(Classic):
    """x is the two joints' angles, and then their speeds."""


@inner_kernel()
def _observe(x: np.ndarray, observation: np.ndarray) -> None:
    for j in range(2):
        observation[2 * j], observation[2 * j + 1], observation[4 + j] = math.cos(x[j]), math.sin(x[j]), x[2 + j]


@inner_kernel()
def reset(s: Acrobot, observation: np.ndarray) -> None:
    s.age[0] = 0
    for j in range(4):
        s.x[j] = np.float32(uniform(s.generator, -0.1, 0.1))
    _observe(s.x, observation)


@inner_kernel()
def _rates(x: np.ndarray, along: Four, seconds: float, torque: float) -> Four:
    """The equations of motion at x + seconds × along. Each link's centre is at its middle, and its inertia is 1."""
    first, second = x[0] + seconds * along[0], x[1] + seconds * along[1]
    first_speed, second_speed = x[2] + seconds * along[2], x[3] + seconds * along[3]
    cos, half_sin = math.cos(second), math.sin(second) / 2
    inertia, coupling = 3.5 + cos, 1.25 + cos / 2
    outer = GRAVITY / 2 * math.sin(first + second)
    inner = 1.5 * GRAVITY * math.sin(first) + outer - half_sin * second_speed * (second_speed + 2 * first_speed)
    force = torque + coupling / inertia * inner - half_sin * first_speed * first_speed - outer
    acceleration = force / (1.25 - coupling * coupling / inertia)
    return first_speed, second_speed, -(coupling * acceleration + inner) / inertia, acceleration


@inner_kernel()
def step(s: Acrobot, action: np.ndarray, observation: np.ndarray) -> tuple[float, bool, bool]:
    x, torque = s.x, np.float64(action[2] - action[0])
    k1 = _rates(x, (0.0, 0.0, 0.0, 0.0), 0.0, torque)  # Runge and Kutta's method of order 4
    k2 = _rates(x, k1, SECONDS / 2, torque)
    k3 = _rates(x, k2, SECONDS / 2, torque)
    k4 = _rates(x, k3, SECONDS, torque)
    for j in range(4):
        x[j] += SECONDS / 6 * (k1[j] + 2 * k2[j] + 2 * k3[j] + k4[j])
    for j in range(2):
        while abs(x[j]) > math.pi:
            x[j] -= math.copysign(2 * math.pi, x[j])
        x[2 + j] = clip(x[2 + j], -MAX_SPEEDS[j], MAX_SPEEDS[j])
    _observe(x, observation)
    is_up = -math.cos(x[0]) - math.cos(x[0] + x[1]) > 1
    return 0.0 if is_up else -1.0, is_up, time_is_up(s.age, s.limit)


compiled.register(Acrobot, reset, step)


def twin(env: gymnasium.Env, limit: int) -> Twin | None:
    return classic_twin(Acrobot, env, limit, exact=False)
