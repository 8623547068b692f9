"""One run of an RLlib algorithm: one environment and one learner, both in this process."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium
import numpy as np
import ray
import torch
from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.tune.registry import get_trainable_cls

from rlsearch.algorithms.rllib import hosted
from rlsearch.algorithms.rllib.parameters import RLlibParameters
from rlsearch.errors import Diverged
from rlsearch.runs.episodes import play
from rlsearch.runs.policy import Layer, PlainPolicy
from rlsearch.runs.recording import Recorded
from rlsearch.runs.run import Run
from rlsearch.runs.time_limit import episode_limit, note_cut
from rlsearch.runs.torch_policy import layers_of

STEPS_PER_ITERATION = 100
"""Of SAC and DQN. By default an iteration of SAC lasts a second, and a run's length would depend on the machine."""
CURVES = ("total_loss", "policy_loss", "vf_loss", "entropy", "mean_kl_loss", "qf_loss", "qf_mean", "alpha_value")


def train(name: str, params: RLlibParameters, run: Run) -> None:
    env, seed = run.make_env()
    limit = episode_limit(env, params.max_episode_steps)
    bridge = hosted.Bridge(Recorded(gymnasium.wrappers.TimeLimit(env, limit), seed, run), params.normalize_observations)
    with built(name, params, bridge, run) as algorithm:
        policy = policy_of(name, algorithm.get_module(), bridge)
        while run.step < run.steps:
            results = algorithm.train().get("learners", {}).get(DEFAULT_MODULE_ID, {})
            _check_weights(algorithm, run)
            for metric in CURVES:
                if metric in results and np.isfinite(value := np.mean(results[metric])):
                    run.add_points(metric, run.step, value)
            if run.counts(run.step):  # An iteration can't be cut short, so the last may go past the budget.
                policy = policy_of(name, algorithm.get_module(), bridge)
    if not params.max_episode_steps and limit in np.diff(run.episodes.steps, prepend=0):
        note_cut(run, env, limit)
    run.policy = policy.to_arrays()
    seeds = [run.seeds.integer("evaluation"), *[None] * (params.eval_episodes - 1)]
    run.scores["eval_return"] = float(np.mean([play(policy, env, seed, limit).total for seed in seeds]))


@contextmanager
def built(name: str, params: RLlibParameters, bridge: hosted.Bridge, run: Run) -> Iterator[Algorithm]:
    if not ray.is_initialized():
        raise RuntimeError("RLlib needs a running Ray. It would start its own, which probes the clouds' addresses")
    with ExitStack() as stack:
        stack.callback(hosted.bridge.reset, hosted.bridge.set(bridge))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(params.num_cpus)
        logging.getLogger("ray.rllib").setLevel(logging.CRITICAL)
        algorithm = get_trainable_cls(name)(configuration(name, params, run.seeds.integer("weights")))
        stack.callback(gymnasium.registry.pop, "rllib-single-agent-env-v0", None)
        stack.callback(algorithm.stop)
        if algorithm.local_replay_buffer is not None:
            algorithm.local_replay_buffer.rng = run.seeds.generator("shuffling")  # RLlib's seed doesn't reach it.
        try:
            yield algorithm
        except (RuntimeError, ValueError, AssertionError) as error:
            if error.__cause__ and not error.args:  # How RLlib passes on whatever an environment's step raises.
                raise error.__cause__ from None
            _check_weights(algorithm, run)
            raise


def configuration(name: str, params: RLlibParameters, seed: int) -> AlgorithmConfig:
    settings = params.model_dump(mode="json", exclude=params.ours)
    if settings.get("vf_clip_param", 0) is None:
        settings["vf_clip_param"] = math.inf
    config = (
        get_trainable_cls(name)
        .get_default_config()
        .framework("torch")
        .environment(hosted.Hosted, normalize_actions=False, clip_actions=False, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=1)
        .learners(num_learners=0, num_gpus_per_learner=int(bool(params.num_gpus or ray.get_gpu_ids())))
        .rl_module(model_config=settings.pop("model"))
        .callbacks(on_sample_end=hosted.rest)
        .reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=0)
        .debugging(seed=seed, log_level="CRITICAL", log_sys_usage=False)
    )
    if buffer := settings.pop("replay_buffer_config", None):
        config.replay_buffer_config = buffer
        config.reporting(min_sample_timesteps_per_iteration=STEPS_PER_ITERATION)
    return config.update_from_dict({**settings, "train_batch_size_per_learner": settings["train_batch_size"]})


def policy_of(name: str, module: Any, bridge: hosted.Bridge) -> PlainPolicy:
    """The mean action, or the best discrete one. A dueling DQN's best action is that of its advantages."""
    if name == "PPO":
        parts = module.encoder.encoder if module.encoder.config.shared else module.encoder.actor_encoder, module.pi
    else:
        parts = (module.pi_encoder, module.pi) if name == "SAC" else (module.encoder, module.af)
    layers = layers_of(*(part.net.mlp for part in parts))
    if bridge.scaling:
        # The outputs are the means and then the spreads. SAC squashes its actions, and PPO's are clipped.
        means, (weights, biases, _) = slice(len(bridge.scaling.biases)), layers.pop()
        layers += [Layer(weights[:, means], biases[means], "Tanh" if name == "SAC" else "Identity"), bridge.scaling]
    policy = PlainPolicy.from_arrays(PlainPolicy(bridge.filter, layers, bridge.actions).to_arrays())
    return policy.fitted_to(bridge.env.observation_space, bridge.actions)


def _check_weights(algorithm: Algorithm, run: Run) -> None:
    (found,) = algorithm.learner_group.foreach_learner(lambda learner: learner.module[DEFAULT_MODULE_ID])
    module = found.get()
    # RLlib zeroes gradients that aren't finite, so weights can blow up and stay finite while their products overflow.
    if not all(weights.detach().square().isfinite().all() for weights in module.parameters()):
        raise Diverged(f"the networks' weights have overflowed after {run.step:,} steps")
