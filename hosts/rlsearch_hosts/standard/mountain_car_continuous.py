"""MountainCarContinuous: the same car with a throttle, which costs, and Gymnasium's constants."""

import math

import gymnasium
import numpy as np

from rlsearch_hosts import compiled
from rlsearch_hosts.jit import inner_kernel
from rlsearch_hosts.standard.twin import Classic, Twin, classic_twin, clip, time_is_up, uniform

POWER, GRAVITY, MAX_SPEED = 0.0015, 0.0025, 0.07
LEFT, RIGHT, GOAL = -1.2, 0.6, 0.45


class ContinuousCar(Classic):
    """x is the position and the speed."""


@inner_kernel()
def reset(s: ContinuousCar, observation: np.ndarray) -> None:
    s.age[0] = 0
    s.x[0], s.x[1] = observation[0], observation[1] = uniform(s.generator, -0.6, -0.4), 0.0


@inner_kernel()
def _kept(x: float, age: int) -> float:
    """Gymnasium's state is float64 in an episode's first step, and float32 from then on."""
    return np.float64(np.float32(x)) if age else x


@inner_kernel()
def step(s: ContinuousCar, action: np.ndarray, observation: np.ndarray) -> tuple[float, bool, bool]:
    age, throttle = s.age[0], np.float64(action[0])
    slope = GRAVITY * math.cos(_kept(3 * s.x[0], age))
    if abs(throttle) > 1:  # Gymnasium's bounds are float64, and its action is float32.
        pull = _kept(math.copysign(POWER, throttle) - slope, age)
    else:
        pull = action[0] * np.float32(POWER) - np.float32(slope)
    speed = _kept(clip(s.x[1] + pull, -MAX_SPEED, MAX_SPEED), age)
    position = _kept(clip(s.x[0] + speed, LEFT, RIGHT), age)
    if position == _kept(LEFT, age) and speed < 0:
        speed = 0.0
    s.x[0], s.x[1] = observation[0], observation[1] = np.float32(position), np.float32(speed)
    arrived = position >= _kept(GOAL, age) and speed >= 0
    return 100.0 * arrived - throttle * throttle * 0.1, arrived, time_is_up(s.age, s.limit)


compiled.register(ContinuousCar, reset, step)


def twin(env: gymnasium.Env, limit: int) -> Twin | None:
    return classic_twin(ContinuousCar, env, limit, exact=True)
