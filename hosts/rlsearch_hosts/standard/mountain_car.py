"""MountainCar: a weak car to rock out of a valley (Moore, 1990), with Gymnasium's constants."""

import math

import gymnasium
import numpy as np

from rlsearch_hosts import compiled
from rlsearch_hosts.jit import inner_kernel
from rlsearch_hosts.standard.twin import Classic, Twin, classic_twin, clip, time_is_up, uniform

FORCE, GRAVITY, MAX_SPEED = 0.001, 0.0025, 0.07
LEFT, RIGHT, GOAL = -1.2, 0.6, 0.5


class MountainCar(Classic):
    """x is the position and the speed."""


@inner_kernel()
def reset(s: MountainCar, observation: np.ndarray) -> None:
    s.age[0] = 0
    s.x[0], s.x[1] = observation[0], observation[1] = uniform(s.generator, -0.6, -0.4), 0.0


@inner_kernel()
def step(s: MountainCar, action: np.ndarray, observation: np.ndarray) -> tuple[float, bool, bool]:
    pull = (action[2] - action[0]) * FORCE - GRAVITY * math.cos(3 * s.x[0])
    speed = clip(s.x[1] + pull, -MAX_SPEED, MAX_SPEED)
    position = clip(s.x[0] + speed, LEFT, RIGHT)
    if position == LEFT and speed < 0:
        speed = 0.0
    s.x[0], s.x[1] = observation[0], observation[1] = position, speed
    return -1.0, position >= GOAL and speed >= 0, time_is_up(s.age, s.limit)


compiled.register(MountainCar, reset, step)


def twin(env: gymnasium.Env, limit: int) -> Twin | None:
    return classic_twin(MountainCar, env, limit, exact=True)
