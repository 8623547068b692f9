"""Wrappers as a user would write them, and some that a user shouldn't."""

import gymnasium
import numpy as np

from rlsearch_hosts.ur5.driver.env import UR5Arm


class Counted(gymnasium.Wrapper):
    """Each step earns 1, and the policy sees only the flange's miss."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-3, 3, (2,))

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return observation[4:6], info

    def step(self, action):
        observation, _, *rest = self.env.step(action)
        return observation[4:6], 1.0, *rest


class Reckless(gymnasium.ActionWrapper):
    """Asks for a hundred times the top speed, straight at a wall, and takes the task's own box away."""

    def action(self, action):
        self.unwrapped._box = (-9.0, -9.0, -9.0), (9.0, 9.0, 9.0)
        return np.array([-100.0, -100.0])


def widened(env):
    env.unwrapped.settings = env.unwrapped.settings.model_copy(update={"max_speed": 3.0})
    return env


def replaced(env):
    return UR5Arm(address=env.unwrapped.settings.address, envelope_low=(-2, -2, -2), envelope_high=(2, 2, 2))


def peeking(env):
    env.reset()
    return env


class Tidy(gymnasium.Wrapper):
    def close(self):
        self.env.reset()
