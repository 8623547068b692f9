"""A trained model as arrays, with its normalisation: dense layers where that is all it is, and else its weights."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.sac.policies import SACPolicy
from stable_baselines3.td3.policies import TD3Policy

from rlsearch.algorithms.sb3.building import Given, untrained
from rlsearch.algorithms.sb3.parameters import SB3Parameters
from rlsearch.runs.policy import Filter, Layer, PlainPolicy, Policy
from rlsearch.runs.torch_policy import layers_of

_NOT_FOR_ACTING = ("critic", "actor_target", "q_net_target", "quantile_net_target")


@dataclass(eq=False)
class ModelPolicy:
    """Acts through Stable-Baselines3, so it may have convolutions, stacked frames or a memory."""

    parameters: type[SB3Parameters]
    arrays: Mapping[str, np.ndarray]
    env: Given | None = None
    masks: Callable[[], np.ndarray] | None = None
    """Which actions are allowed now, for MaskablePPO."""

    def __post_init__(self) -> None:
        self.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        """`parameters` is made at run time, so another process can't import it."""
        return _rebuilt, (self.arrays, self.env)

    def reset(self) -> None:
        self._action = self._memory = None

    def __call__(self, observation: Any) -> Any:
        assert self.env is not None
        self.env.observation, vector = observation, self._model.get_env()
        seen = vector.reset() if self._action is None else vector.step(self._action)[0]
        masks = {"action_masks": self.masks()} if self.masks else {}
        self._action, self._memory = self._model.predict(seen, self._memory, deterministic=True, **masks)
        return self._action[0]

    def fitted_to(self, observation_space: spaces.Space, action_space: spaces.Space) -> "ModelPolicy":
        if (needed := _sizes(observation_space, action_space)) != (own := str(self.arrays["sizes"])):
            raise ValueError(f"the policy maps {own}, and the host needs {needed}")
        fitted = replace(self, env=Given(observation_space, action_space))
        _ = fitted._model  # The user's own classes are loaded here, and may be missing.
        return fitted

    def to_arrays(self) -> dict[str, np.ndarray]:
        return dict(self.arrays)

    @cached_property
    def _model(self) -> Any:
        assert self.env is not None
        params = self.parameters(**json.loads(str(self.arrays["params"])))
        with torch.random.fork_rng(devices=[]):
            model = untrained(params, self.env.observation_space, self.env.action_space)
        model.get_env().unwrapped.envs[0] = self.env
        with torch.no_grad():
            for name, tensor in _tensors(model).items():
                tensor.copy_(torch.as_tensor(self.arrays[f"model/{name}"]))
        for key, moments in _moments(model).items():
            moments.mean, moments.var = self.arrays[f"mean/{key}"], self.arrays[f"var/{key}"]
        if normalizer := model.get_vec_normalize_env():
            normalizer.training = False
        return model


def policy_of(model: Any, params: SB3Parameters, observations: spaces.Space, actions: spaces.Space) -> Policy:
    with suppress(TypeError):
        return _plain(model, params, observations, actions).fitted_to(observations, actions)
    arrays = {f"model/{name}": tensor.detach().cpu().numpy().copy() for name, tensor in _tensors(model).items()}
    for key, moments in _moments(model).items():
        arrays |= {f"mean/{key}": moments.mean, f"var/{key}": moments.var}
    described = {"algorithm": f"sb3:{type(model).__name__}", "params": params.model_dump_json()}
    arrays |= {name: np.array(text) for name, text in (described | {"sizes": _sizes(observations, actions)}).items()}
    return ModelPolicy(type(params), arrays).fitted_to(observations, actions)


def _plain(model: Any, params: SB3Parameters, observations: spaces.Space, actions: spaces.Space) -> PlainPolicy:
    """Raises TypeError unless the model acts through dense layers alone."""
    policy = model.policy
    if (
        params.frame_stack
        or not isinstance(actions, spaces.Box | spaces.Discrete)
        or not isinstance(observations, spaces.Box | spaces.Discrete)
        or is_image_space(observations)
        or policy.features_extractor_class is not FlattenExtractor
    ):
        raise TypeError
    squash = [torch.nn.Tanh()] * policy.squash_output
    if type(policy) is ActorCriticPolicy:
        layers = layers_of(policy.mlp_extractor.policy_net, policy.action_net, *squash)
    elif type(policy) is SACPolicy:
        layers = layers_of(policy.actor.latent_pi, policy.actor.mu, *squash)
    elif type(policy) is TD3Policy:
        layers = layers_of(policy.actor.mu)
    elif type(policy) is DQNPolicy:
        layers = layers_of(policy.q_net.q_net)
    else:
        raise TypeError
    if squash and isinstance(actions, spaces.Box):
        low, high = actions.low.ravel().astype(np.float32), actions.high.ravel().astype(np.float32)
        layers.append(Layer(np.diag((high - low) / 2), (high + low) / 2))
    scaling = Filter.none(spaces.flatdim(observations))
    if moments := _moments(model).get(""):
        normalizer = model.get_vec_normalize_env()
        scaling = Filter(moments.mean.ravel(), np.sqrt(moments.var + normalizer.epsilon).ravel(), normalizer.clip_obs)
    return PlainPolicy(scaling, layers, actions)


def _tensors(model: Any) -> dict[str, torch.Tensor]:
    named = [*model.policy.named_parameters(), *model.policy.named_buffers()]
    return {name: tensor for name, tensor in named if not name.startswith(_NOT_FOR_ACTING)}


def _moments(model: Any) -> dict[str, Any]:
    """VecNormalize's running means and variances, by the key of a Dict observation, or else under the empty one."""
    normalizer = model.get_vec_normalize_env()
    if not normalizer or not normalizer.norm_obs:
        return {}
    return normalizer.obs_rms if isinstance(normalizer.obs_rms, dict) else {"": normalizer.obs_rms}


def _sizes(observations: spaces.Space, actions: spaces.Space) -> str:
    def size(space: spaces.Space) -> Any:
        if isinstance(space, spaces.Dict):
            return {key: size(part) for key, part in space.items()}
        return space.shape if isinstance(space, spaces.Box) else str(space)

    return f"{size(observations)} to {size(actions)}"


def _rebuilt(arrays: Mapping[str, np.ndarray], env: Given | None) -> Policy:
    from rlsearch.algorithms.sb3 import sb3_algorithm

    policy = sb3_algorithm(str(arrays["algorithm"]).removeprefix("sb3:")).rebuild_policy(arrays)
    return policy.fitted_to(env.observation_space, env.action_space) if env else policy
