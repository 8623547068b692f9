"""Where an episode is cut."""

from numbers import Integral

import gymnasium

from rlsearch.runs.layers import layers

LONGEST_EPISODE = 10_000
_LIMITS = ("_max_episode_steps", "max_episode_steps", "episode_steps")
"""The attributes in which `TimeLimit`, environments that cut their own episodes, and compiled ones keep a limit."""


def episode_limit(env: gymnasium.Env, asked: int) -> int:
    """Where episodes are cut, so that none goes on for ever."""
    declared = [getattr(layer, name, None) for layer in layers(env) for name in _LIMITS]
    longest = max([LONGEST_EPISODE, *(int(limit) for limit in declared if isinstance(limit, Integral))])
    return asked or (env.spec and env.spec.max_episode_steps) or longest


def has_long_unregistered_limit(env: gymnasium.Env) -> bool:
    return not (env.spec and env.spec.max_episode_steps) and episode_limit(env, 0) > LONGEST_EPISODE
