"""Trying a trained policy."""

import gymnasium
import numpy as np
from gymnasium import spaces

from rlsearch.algorithms.onpolicy.policy import Policy, count_inputs, count_outputs
from rlsearch.algorithms.onpolicy.rollout import Rollout

__all__ = ["evaluate"]


def evaluate(policy: Policy, env: gymnasium.Env, episodes: int, seed: int, max_episode_steps: int = 0) -> np.ndarray:
    """The returns of `episodes` episodes of the policy's mean action, the first of them reset with `seed`.

    Raises ValueError, before any step, if the policy doesn't fit the environment.
    """
    shape = policy.actor.net.shape
    made_for = shape.inputs, shape.outputs, policy.actor.discrete
    inputs, outputs = count_inputs(env.observation_space), count_outputs(env.action_space)
    if (inputs, outputs, isinstance(env.action_space, spaces.Discrete)) != made_for:
        raise ValueError(
            f"the policy maps {shape.inputs} numbers to {policy.action_space}, "
            f"and this environment needs {inputs} numbers mapped to {env.action_space}"
        )
    fitted = Policy(policy.actor, env.action_space, env.observation_space)
    return Rollout(fitted, env, seed, max_episode_steps).play(episodes)
