"""Pendulum: a rod of 1 kg and 1 m to swing upright with a weak motor, with Gymnasium's constants."""

import math

import gymnasium
import numpy as np

from rlsearch_hosts import compiled
from rlsearch_hosts.jit import inner_kernel
from rlsearch_hosts.standard.twin import Classic, Twin, classic_twin, clip, time_is_up, uniform

GRAVITY, SECONDS, MAX_TORQUE, MAX_SPEED = 10.0, 0.05, 2.0, 8.0


class Pendulum(Classic):
    """x is the angle from upright, and the angular speed."""


@inner_kernel()
def _observe(x: np.ndarray, observation: np.ndarray) -> None:
    observation[0], observation[1], observation[2] = math.cos(x[0]), math.sin(x[0]), x[1]


@inner_kernel()
def reset(s: Pendulum, observation: np.ndarray) -> None:
    s.age[0] = 0
    s.x[0], s.x[1] = uniform(s.generator, -math.pi, math.pi), uniform(s.generator, -1.0, 1.0)
    _observe(s.x, observation)


@inner_kernel()
def step(s: Pendulum, action: np.ndarray, observation: np.ndarray) -> tuple[float, bool, bool]:
    angle, speed = s.x[0], s.x[1]
    torque = np.float32(clip(np.float64(action[0]), -MAX_TORQUE, MAX_TORQUE))  # Its terms are in float32 there too.
    off = (angle + math.pi) % (2 * math.pi) - math.pi
    cost = off * off + 0.1 * (speed * speed) + np.float32(0.001) * (torque * torque)
    s.x[1] = clip(speed + (1.5 * GRAVITY * math.sin(angle) + np.float32(3) * torque) * SECONDS, -MAX_SPEED, MAX_SPEED)
    s.x[0] = angle + s.x[1] * SECONDS
    _observe(s.x, observation)
    return -cost, False, time_is_up(s.age, s.limit)


compiled.register(Pendulum, reset, step)


def twin(env: gymnasium.Env, limit: int) -> Twin | None:
    return classic_twin(Pendulum, env, limit, exact=False)  # NumPy's squares round otherwise, once in a thousand.
