"""Your own environment: push a puck along a line until it rests at the origin."""

import gymnasium
import numpy as np
from ray import tune

from rlsearch import Search


class Puck(gymnasium.Env):
    def __init__(self, friction):
        self.friction = friction
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)  # Draw from `self.np_random` alone, so that a seed repeats.
        self.place, self.speed = self.np_random.uniform(-1, 1), 0.0
        return np.float32([self.place, self.speed]), {}

    def step(self, action):
        self.speed += 0.1 * (float(action[0]) - self.friction * self.speed)
        self.place += 0.1 * self.speed
        return np.float32([self.place, self.speed]), -abs(self.place), False, False, {}


def make_env(friction=0.5):
    return gymnasium.wrappers.TimeLimit(Puck(friction), 50)


search = Search(
    algorithm="ppo",
    host=make_env,
    host_params={"friction": 1.0},
    params={"step_size": tune.loguniform(1e-4, 1e-2), "batch_size": 500},
    samples=6,
    seeds=3,
    steps=10_000,
)
