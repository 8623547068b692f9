"""The loop that PPO and TRPO share: collect a batch, estimate advantages, update the filter, then the networks."""

from collections.abc import Callable
from typing import Any, Protocol

import gymnasium
import numpy as np

from rlsearch.algorithms.onpolicy.filter import Filter, absorb, new_filter, normalise
from rlsearch.algorithms.onpolicy.network import Network, initial_layers, new_network, predict
from rlsearch.algorithms.onpolicy.parameters import OnPolicyParameters
from rlsearch.algorithms.onpolicy.policy import Actor, Policy, count_inputs, count_outputs
from rlsearch.algorithms.onpolicy.rollout import TRUNCATED, Batch, Rollout, finished_episodes, new_batch
from rlsearch.algorithms.onpolicy.surrogate import Samples, log_probabilities
from rlsearch.algorithms.onpolicy.value import gae
from rlsearch.errors import Diverged
from rlsearch.run import Run
from rlsearch_hosts.draws import new_stream
from rlsearch_hosts.ur5.simulator import UR5Reacher2D


class Learner(Protocol):
    """The part in which the algorithms differ."""

    def update(self, samples: Samples, targets: np.ndarray, remaining: float) -> None:
        """Improve both networks. `remaining` is the share of the run's budget that was left before this batch."""


MakeLearner = Callable[[Any, Network, Network, np.ndarray], Learner]
"""From the parameters, the policy's network, the value network and a random stream for shuffling."""


def train(make_learner: MakeLearner, params: OnPolicyParameters, env: gymnasium.Env, run: Run) -> None:
    inputs, outputs = count_inputs(env.observation_space), count_outputs(env.action_space)
    discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
    weights, noise = run.seeds.generator("weights"), run.seeds.generator("actions")
    sizes = [inputs, *[params.hidden_size] * params.hidden_layers]
    policy_net = new_network(initial_layers([*sizes, outputs], 0.01, weights))
    value_net = new_network(initial_layers([*sizes, 1], 1.0, weights))
    learner = make_learner(params, policy_net, value_net, new_stream(run.seeds.generator("shuffling")))
    f = new_filter(inputs)
    policy = Policy(Actor(policy_net, discrete, f.mean, f.std), env.action_space, env.observation_space)
    rollout = Rollout(policy, env, run.seeds.integer("environment"), params.max_episode_steps)
    batch = new_batch(params.batch_size, inputs, outputs)
    rest = getattr(env.unwrapped, "rest", lambda: None)

    steps = completed_steps = 0
    episode_return = np.zeros(1)
    while completed_steps < run.steps:
        remaining = 1 - completed_steps / run.steps
        batch.actions[:] = (noise.gumbel if discrete else noise.standard_normal)(size=batch.actions.shape)
        rollout.fill(batch)
        rest()  # a real arm must not move on while we compute
        ends, returns = finished_episodes(batch.rewards, batch.ended, episode_return)
        if len(ends):
            run.add_episodes(steps + ends, returns)
            completed_steps = steps + int(ends[-1])
        steps += params.batch_size

        advantages, targets = estimate(params, value_net, f, batch)
        absorb(f, batch.observations[:-1])
        x = _filtered(f, batch.observations[:-1])
        old = log_probabilities(policy_net, discrete, x, batch.actions)
        learner.update(Samples(discrete, x, batch.actions, advantages, *old), targets, remaining)
        if not (np.isfinite(policy_net.theta).all() and np.isfinite(value_net.theta).all()):
            raise Diverged(f"the networks' weights are not finite after {steps:,} steps")
        run.progress(steps)

    run.policy = policy.to_arrays(params.hidden_size)
    evaluation = Rollout(policy, env, run.seeds.integer("evaluation"), params.max_episode_steps)
    run.scores["eval_return"] = float(evaluation.play(params.eval_episodes).mean())


def estimate(params: OnPolicyParameters, value_net: Network, f: Filter, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The batch's standardised advantages and value targets."""

    def values(observations: np.ndarray) -> np.ndarray:
        y = np.empty((len(observations), 1), np.float32)
        predict(value_net, _filtered(f, observations), y)
        return y.ravel()

    rewards = batch.rewards
    if params.bootstrap_time_limit:
        rewards, cut = rewards.copy(), batch.ended == TRUNCATED
        rewards[cut] += params.gamma * values(batch.finals[cut])
    return gae(rewards, batch.ended, values(batch.observations), params.gamma, params.lam)


def _filtered(f: Filter, observations: np.ndarray) -> np.ndarray:
    x = np.empty_like(observations)
    normalise(f.mean, f.std, observations, x)
    return x


def compile_kernels(make_learner: MakeLearner, params: OnPolicyParameters, env: gymnasium.Env) -> None:
    """Train briefly on a simulator of our own, both ways. No kernel depends on a shape, so that covers every run."""
    train(make_learner, params.model_copy(update={"batch_size": 100}), UR5Reacher2D(), Run(1, 0))
    brief = params.model_copy(update={"batch_size": 2, "max_episode_steps": 2})  # takes the Gymnasium way
    train(make_learner, brief, UR5Reacher2D(), Run(1, 0))
