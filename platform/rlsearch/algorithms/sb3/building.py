"""From parameters to a model on its vector of environments."""

import inspect
import warnings
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common import noise, vec_env
from stable_baselines3.common.logger import Logger

from rlsearch.algorithms.sb3 import classes
from rlsearch.algorithms.sb3.parameters import LINEAR, SB3Parameters
from rlsearch.errors import suggest

STEPS_BETWEEN_RESTS = 100
_NOISES = {"normal": noise.NormalActionNoise, "ornstein-uhlenbeck": noise.OrnsteinUhlenbeckActionNoise}


class Given(gymnasium.Env):
    """An environment whose observations are given from outside, for a model that isn't trained."""

    observation: Any = None

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        # VecNormalize changes a Dict of pictures in place.
        self.observation_space, self.action_space = deepcopy(observation_space), deepcopy(action_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.observation, 0.0, False, False, {}


def wrapped(params: SB3Parameters, env: gymnasium.Env) -> gymnasium.Env:
    for name, arguments in classes.wrappers(params):
        env = classes.find("env_wrapper", name)(env, **arguments)
    return env


def build(params: SB3Parameters, envs: list[gymnasium.Env], seed: int | None, **changes: Any) -> Any:
    vector: Any = vec_env.DummyVecEnv([partial(envs.__getitem__, i) for i in range(len(envs))])
    given = params.model_dump() | changes
    if params.normalize is not False:
        own = {} if params.normalize is True else params.normalize
        _require_known("normalize", own, vec_env.VecNormalize)
        vector = vec_env.VecNormalize(vector, **{"gamma": given.get("gamma", 0.99), **own})
    if params.frame_stack:
        vector = vec_env.VecFrameStack(vector, params.frame_stack)

    arguments = classes.with_classes({name: given[name] for name in params.arguments})
    if params.schedule == "linear" and not isinstance(rate := arguments["learning_rate"], str):
        arguments["learning_rate"] = f"{LINEAR}{rate}"
    arguments |= {name: _linear(value) for name, value in arguments.items() if str(value).startswith(LINEAR)}
    if given.get("noise_type"):
        if not isinstance(vector.action_space, spaces.Box):
            raise ValueError(f"noise_type needs Box actions, and this environment's are {vector.action_space}")
        ones = np.ones(vector.action_space.shape)
        arguments["action_noise"] = _NOISES[given["noise_type"]](0 * ones, given["noise_std"] * ones)
    aliases = params.model_class.policy_aliases
    if isinstance(policy := arguments["policy"], str) and policy not in aliases:
        raise ValueError(f"policy: unknown policy '{policy}'. {suggest(policy, aliases)}")
    _require_known("policy_kwargs", arguments["policy_kwargs"], aliases.get(policy, policy))

    model = params.model_class(env=vector, seed=seed, **arguments)
    model.set_logger(Logger(None, []))  # The default one leaves a folder in the temporary directory.
    return model


def untrained(params: SB3Parameters, observations: spaces.Space, actions: spaces.Space, count: int = 1) -> Any:
    """A model that is only looked at or asked for actions, and so needs neither a GPU nor a buffer."""
    with warnings.catch_warnings(action="ignore"):
        envs: list[gymnasium.Env] = [Given(observations, actions) for _ in range(count)]
        return build(params, envs, None, device="cpu", buffer_size=count)


def check(params: SB3Parameters, env: gymnasium.Env) -> None:
    """Stable-Baselines3 makes its checks as it builds a model."""
    if hasattr(env.unwrapped, "rest"):
        _check_for_an_arm(params)
    if params.model_class.__name__ == "MaskablePPO" and not env.has_wrapper_attr("action_masks"):
        raise ValueError("it needs an environment with the method action_masks()")
    try:
        env = wrapped(params, env)
        model = untrained(params, env.observation_space, env.action_space, params.n_envs)
    except (AssertionError, TypeError, NotImplementedError, RuntimeError, AttributeError, KeyError) as error:
        raise ValueError(" ".join(str(error).split()) or type(error).__name__) from None
    normalizer = hasattr(params, "buffer_size") and model.get_vec_normalize_env()
    if normalizer and normalizer.observation_space.shape != model.observation_space.shape:
        raise ValueError("Stable-Baselines3 can't use normalize with a replay buffer of stacked frames or pictures")
    if params.n_envs > 1 and _update_interval(params)[1] == "episode":
        raise ValueError("a train_freq in episodes needs n_envs: 1")


def buffer_bytes(params: Any, observations: spaces.Space, actions: spaces.Space, steps: int) -> int:
    """At the end of a run. What `env_wrapper` makes of the observations isn't known here."""
    if params.env_wrapper or not hasattr(params, "buffer_size"):
        return 0
    parts = observations.values() if isinstance(observations, spaces.Dict) else [observations]
    seen = sum(np.asarray(part.sample()).nbytes for part in parts) * (params.frame_stack or 1)
    return min(params.buffer_size, steps) * (
        seen * (1 if params.optimize_memory_usage else 2) + 4 * spaces.flatdim(actions)
    )


def _linear(schedule: str) -> Any:
    start = float(schedule.removeprefix(LINEAR))
    return lambda remaining: start * max(remaining, 0)


def _require_known(group: str, given: dict[str, Any], taker: type) -> None:
    known = inspect.signature(taker).parameters
    if any(each.kind is each.VAR_KEYWORD for each in known.values()):
        return
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"{group}.{unknown[0]}: unknown name. {suggest(unknown[0], known)}")


def _update_interval(params: SB3Parameters) -> tuple[int, str]:
    interval: Any = getattr(params, "train_freq", None) or getattr(params, "n_steps", (1, "round"))
    return (interval, "step") if isinstance(interval, int) else interval


def _check_for_an_arm(params: SB3Parameters) -> None:
    if params.n_envs > 1:
        raise ValueError("an arm is one environment, so n_envs should be 1")
    count, unit = _update_interval(params)
    if unit == "step" and count < STEPS_BETWEEN_RESTS:
        name = "train_freq" if hasattr(params, "train_freq") else "n_steps"
        raise ValueError(f"an arm comes to rest for each update, so {name} should be at least {STEPS_BETWEEN_RESTS}")
