"""Whole episodes of a policy, on any environment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import gymnasium
import numpy as np

from rlsearch.errors import Diverged
from rlsearch.runs.policy import Policy
from rlsearch.runs.true_rewards import TrueRewards


class Episode(NamedTuple):
    total: float
    steps: int
    path: np.ndarray | None = None
    """On an arm: the flange's position at each step, shaped (steps + 1, 3)."""
    target: np.ndarray | None = None


def play(policy: Policy, env: gymnasium.Env, seed: int | None, limit: int) -> Episode:
    true = TrueRewards(env)
    policy.reset()
    observation, info = env.reset(seed=seed)
    target = info["target"] if np.shape(info.get("flange", ())) == np.shape(info.get("target", ())) == (3,) else None
    path, total, steps, ended = [np.array(info.get("flange"))], 0.0, 0, False
    while not ended and steps < limit:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        total, steps, ended = total + true(reward), steps + 1, terminated or truncated
        if target is not None:
            path.append(np.array(info["flange"]))
    if not math.isfinite(total):
        raise Diverged(f"an episode's return is {total}")
    return Episode(total, steps) if target is None else Episode(total, steps, np.array(path), np.array(target))


def steps_of(policy: Policy, env: gymnasium.Env, seed: int | None, limit: int) -> Iterator[int]:
    """The episode that `play` plays, with a pause at its start and after each step."""
    policy.reset()
    observation, _ = env.reset(seed=seed)
    yield 0
    for step in range(1, limit + 1):
        observation, _, terminated, truncated, _ = env.step(policy(observation))
        yield step
        if terminated or truncated:
            break
