"""Where an episode is cut."""

from numbers import Integral

import gymnasium

from rlsearch.runs.layers import layers
from rlsearch.runs.run import Run

LONGEST_EPISODE = 10_000
_LIMITS = ("_max_episode_steps", "max_episode_steps", "episode_steps")
"""The attributes in which `TimeLimit`, environments that cut their own episodes, and compiled ones keep a limit."""


def episode_limit(env: gymnasium.Env, asked: int) -> int:
    """Where episodes are cut, so that none goes on for ever."""
    return asked or (env.spec and env.spec.max_episode_steps) or max([LONGEST_EPISODE, *_declared(env)])


def _declared(env: gymnasium.Env) -> list[int]:
    found = [getattr(layer, name, None) for layer in layers(env) for name in _LIMITS]
    return [int(limit) for limit in found if isinstance(limit, Integral)]


def note_cut(run: Run, env: gymnasium.Env, limit: int) -> None:
    """An episode has reached a limit that the user didn't give. Unless it is the environment's, the report says so."""
    if limit == LONGEST_EPISODE and limit not in _declared(env):
        run.details["cut_at"] = limit


def has_long_unregistered_limit(env: gymnasium.Env) -> bool:
    return not (env.spec and env.spec.max_episode_steps) and episode_limit(env, 0) > LONGEST_EPISODE
