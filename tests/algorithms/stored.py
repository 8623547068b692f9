"""A stored policy put back into the kernels, to check the NumPy and torch forms against."""

import numpy as np
from gymnasium import spaces

from rlsearch.algorithms.neural.policy import DISCRETE, GAUSSIAN, Actor, act
from rlsearch.nn.filter import baselines_filter
from rlsearch.nn.network import new_network


def compiled_policy(arrays, observation_space=None):
    """Of PPO or TRPO, with their default activation and filter."""
    count = sum(name.startswith("weights_") for name in arrays)
    net = new_network([(arrays[f"weights_{i}"], arrays[f"biases_{i}"]) for i in range(count)])
    f, discrete = baselines_filter(net.shape.inputs), "action_start" in arrays
    f.mean[:], f.std[:] = arrays["observation_mean"], arrays["observation_std"]

    def policy(seen):
        flat = np.float32(spaces.flatten(observation_space, seen) if observation_space else seen).reshape(1, -1)
        action = np.zeros((1, net.shape.outputs), np.float32)
        assert act(Actor(net, DISCRETE if discrete else GAUSSIAN, f), flat, action, 0)
        if discrete:
            return arrays["action_start"].item() + action.argmax()
        return action.reshape(arrays["action_low"].shape).clip(arrays["action_low"], arrays["action_high"])

    return policy
