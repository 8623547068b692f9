"""CartPole: a pole to balance on a cart (Barto, Sutton and Anderson, 1983), with Gymnasium's constants."""

import math

import gymnasium
import numpy as np

from rlsearch_hosts import compiled
from rlsearch_hosts.jit import inner_kernel
from rlsearch_hosts.standard.twin import Classic, Twin, classic_twin, time_is_up, uniform

GRAVITY, FORCE, SECONDS = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
FURTHEST, STEEPEST = 2.4, 24 * math.pi / 360


class CartPole(Classic):
    """x is the cart's position and speed, and the pole's angle and angular speed."""


@inner_kernel()
def reset(s: CartPole, observation: np.ndarray) -> None:
    s.age[0] = 0
    for j in range(4):
        s.x[j] = observation[j] = uniform(s.generator, -0.05, 0.05)


@inner_kernel()
def step(s: CartPole, action: np.ndarray, observation: np.ndarray) -> tuple[float, bool, bool]:
    speed, angle, spin = s.x[1], s.x[2], s.x[3]
    cos, sin, moment = math.cos(angle), math.sin(angle), POLE_MASS * HALF_LENGTH
    push = ((FORCE if action[1] else -FORCE) + moment * (spin * spin) * sin) / TOTAL_MASS
    turning = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * (cos * cos) / TOTAL_MASS))
    rates = speed, push - moment * turning * cos / TOTAL_MASS, spin, turning
    for j in range(4):  # Euler's method
        s.x[j] = observation[j] = s.x[j] + SECONDS * rates[j]
    return 1.0, abs(s.x[0]) > FURTHEST or abs(s.x[2]) > STEEPEST, time_is_up(s.age, s.limit)


compiled.register(CartPole, reset, step)


def twin(env: gymnasium.Env, limit: int) -> Twin | None:
    return classic_twin(CartPole, env, limit, exact=True)
