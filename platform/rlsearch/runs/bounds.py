"""From a learner's actions, which lie around -1 to 1, to an environment's."""

from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

NO_BOUND = 1e9
"""Environments write such numbers as the largest float32 where they mean no bound."""


class Scaling(NamedTuple):
    """The environment gets centre + radius × action. Both are flat."""

    centre: np.ndarray
    radius: np.ndarray

    @classmethod
    def none(cls, outputs: int) -> "Scaling":
        return cls(np.zeros(outputs, np.float32), np.ones(outputs, np.float32))

    @classmethod
    def to(cls, space: spaces.Space) -> "Scaling":
        """An action that lacks either bound is left as it is."""
        if not isinstance(space, spaces.Box):
            return cls.none(spaces.flatdim(space))
        low, high = np.where(bounded(space), space.low, -1.0).ravel(), np.where(bounded(space), space.high, 1.0).ravel()
        return cls((high / 2 + low / 2).astype(np.float32), (high / 2 - low / 2).astype(np.float32))

    @property
    def changes_nothing(self) -> bool:
        return not self.centre.any() and bool((self.radius == 1).all())


def bounded(space: spaces.Box) -> np.ndarray:
    return (space.low.astype(float) > -NO_BOUND) & (space.high.astype(float) < NO_BOUND)


def needs_scaling(env: gymnasium.Env) -> bool:
    return isinstance(env.action_space, spaces.Box) and not Scaling.to(env.action_space).changes_nothing
