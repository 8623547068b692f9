"""A policy: from an observation to an action, and into the arrays that a study stores."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rlsearch.errors import Diverged
from rlsearch.nn.filter import normalise
from rlsearch.nn.network import Network, forward, log_std_at, log_std_of, plain_layers
from rlsearch.runs.bounds import Scaling
from rlsearch_hosts.jit import lean_kernel


class Actor(NamedTuple):
    """A policy as the kernels take it."""

    net: Network
    discrete: bool
    mean: np.ndarray  # the observation filter's
    std: np.ndarray


@lean_kernel()
def act(actor: Actor, observations: np.ndarray, actions: np.ndarray, t: int) -> bool:
    """Turn the noise in actions[t] into the action for observations[t]; return whether both are finite.

    The noise is Gaussian, or Gumbel for a discrete action, which comes out one-hot. Zeros give the likeliest action.
    """
    net, finite, best = actor.net, True, 0
    normalise(actor.mean, actor.std, observations[t : t + 1], net.x)
    forward(net.shape, net.theta, net.x, net.hidden, net.y[:1])
    for j in range(net.shape.inputs):
        finite &= math.isfinite(observations[t, j])
    for o in range(net.shape.outputs):
        actions[t, o] = net.y[0, o] + math.exp(net.theta[log_std_at(net.shape, o)]) * actions[t, o]
        finite &= math.isfinite(actions[t, o])
        best = o if actions[t, o] > actions[t, best] else best
    if actor.discrete:
        for o in range(net.shape.outputs):
            actions[t, o] = o == best
    return finite


def count_outputs(action_space: spaces.Space) -> int:
    """How many outputs a policy needs for these actions. Raises ValueError if it can't take them."""
    if not isinstance(action_space, spaces.Box | spaces.Discrete) or not spaces.flatdim(action_space):
        raise ValueError(f"PPO and TRPO need Box or Discrete actions, and this environment's are {action_space}")
    return spaces.flatdim(action_space)


def count_inputs(observation_space: spaces.Space) -> int:
    """The length of a flattened observation. Raises ValueError if it has none."""
    if not observation_space.is_np_flattenable or not spaces.flatdim(observation_space):
        raise ValueError(f"PPO and TRPO need observations of a fixed size, and these are {observation_space}")
    return spaces.flatdim(observation_space)


class Policy:
    """An actor, with the spaces that it works between."""

    def __init__(self, actor: Actor, action_space: Any, observation_space: spaces.Space) -> None:
        self.actor = actor
        self.action_space = action_space
        self.observation_space = observation_space
        self.scaling = Scaling.to(action_space)

    def to_arrays(self, hidden_size: int) -> dict[str, np.ndarray]:
        net, space = self.actor.net, self.action_space
        arrays = {"observation_mean": self.actor.mean.copy(), "observation_std": self.actor.std.copy()}
        *hidden, (head, biases) = plain_layers(net.shape, net.theta, hidden_size)
        centre, radius = self.scaling
        for i, (w, b) in enumerate([*hidden, (head * radius, biases * radius + centre)]):
            arrays |= {f"weights_{i}": w, f"biases_{i}": b}
        if self.actor.discrete:
            return arrays | {"action_start": np.array([space.start])}
        log_std = log_std_of(net.shape, net.theta).copy()
        return arrays | {"log_std": log_std, "action_low": space.low, "action_high": space.high}

    def flatten(self, observation: Any) -> np.ndarray:
        if not isinstance(self.observation_space, spaces.Box):
            observation = spaces.flatten(self.observation_space, observation)
        flat = np.array(observation, np.float32).ravel()
        if len(flat) != self.actor.net.shape.inputs:
            raise ValueError(f"an observation of {len(flat)} numbers doesn't fit {self.observation_space}")
        return flat

    def sample(self, observations: np.ndarray, actions: np.ndarray, t: int) -> Any:
        """`act`, and then the action as the environment takes it."""
        if not act(self.actor, observations, actions, t):
            raise Diverged(f"{'an action' if np.isfinite(observations[t]).all() else 'an observation'} is not finite")
        space = self.action_space
        if self.actor.discrete:
            return int(space.start + actions[t].argmax())
        action = np.minimum(
            np.maximum((self.scaling.centre + self.scaling.radius * actions[t]).reshape(space.shape), space.low),
            space.high,
        )
        return np.asarray(action if space.dtype.kind == "f" else np.rint(action), space.dtype)
