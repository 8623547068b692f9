"""What the twins share: their form as an environment, and the state of a classic-control task."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from rlsearch_hosts import compiled
from rlsearch_hosts.indirect import call
from rlsearch_hosts.jit import inner_kernel, lean_kernel


class Twin(compiled.CompiledEnv):
    """From the same seed it draws the same episodes as its `original`.

    Unless it is `exact`, a number may differ from the original's in its last bits.
    """

    def __init__(
        self, original: gymnasium.Env, limit: int, new_state: Callable[[np.random.Generator], Any], exact: bool
    ) -> None:
        self.observation_space, self.action_space = original.observation_space, original.action_space
        self.episode_steps, self.exact, self._new_state = limit, exact, new_state

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        if seed is not None or self.state is None:
            self.state = self._new_state(self.np_random)
            self._kernels = compiled.Kernels(self.state)
        observation = np.empty(spaces.flatdim(self.observation_space), np.float32)
        _call(self._kernels.reset, (self._kernels.state, observation))
        return observation, {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        flat = np.array(spaces.flatten(self.action_space, action), np.float32)
        observation, outcome = np.empty(spaces.flatdim(self.observation_space), np.float32), np.empty(3)
        _call(self._kernels.step, (self._kernels.state, flat, observation, outcome))
        return observation, float(outcome[0]), bool(outcome[1]), bool(outcome[2]), {}


@lean_kernel()
def _call(address: int, arguments: Any) -> None:
    call(address, arguments)


class Classic(NamedTuple):
    """Each task has a subclass, by which its kernels are found."""

    x: np.ndarray  # (4,): what Gymnasium calls `state`
    age: np.ndarray  # (1,): the episode's steps so far
    limit: int
    generator: np.random.Generator


def classic_twin(state: type[Classic], env: gymnasium.Env, limit: int, exact: bool) -> Twin | None:
    """The kernels hold the task's constants, so they cover only an environment that equals a new one of its class."""
    new, given = vars(type(env)()), vars(env)
    names = (new.keys() | given.keys()) - {"spec"}
    if not all(name in new and name in given and np.array_equal(new[name], given[name]) for name in names):
        return None
    return Twin(env, limit, lambda generator: state(np.zeros(4), np.zeros(1, np.int64), limit, generator), exact)


@inner_kernel()
def time_is_up(age: np.ndarray, limit: int) -> bool:
    """Count a step."""
    age[0] += 1
    return age[0] >= limit


@inner_kernel()
def uniform(generator: np.random.Generator, low: float, high: float) -> float:
    """What `generator.uniform` draws, which takes longer to compile."""
    return low + (high - low) * generator.random()


@inner_kernel()
def clip(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x
