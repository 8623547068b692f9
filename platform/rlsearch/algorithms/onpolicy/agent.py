"""What PPO and TRPO share: two networks, and the batches that they learn from."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rlsearch.algorithms.onpolicy.advantages import gae
from rlsearch.algorithms.onpolicy.parameters import OnPolicyParameters
from rlsearch.algorithms.onpolicy.policy import Actor, Policy, count_inputs, count_outputs
from rlsearch.algorithms.onpolicy.rollout import TRUNCATED, Batch, Rollout, finished_episodes, first_steps, new_batch
from rlsearch.errors import Diverged
from rlsearch.nn.distributions import log_probabilities
from rlsearch.nn.filter import Filter, absorb, new_filter, normalise
from rlsearch.nn.network import Network, initial_layers, new_network, predict
from rlsearch.runs.bounds import needs_scaling
from rlsearch.runs.run import Run
from rlsearch.runs.time_limit import has_long_unregistered_limit
from rlsearch.runs.true_rewards import rescales_rewards
from rlsearch_hosts.compiled import is_compiled
from rlsearch_hosts.draws import new_stream

REVISED_ON = (needs_scaling, rescales_rewards, has_long_unregistered_limit)


class Samples(NamedTuple):
    """A batch, as an update sees it."""

    discrete: bool
    x: np.ndarray  # (n, inputs), filtered
    actions: np.ndarray  # (n, outputs): unclipped, or one-hot
    advantages: np.ndarray  # (n,)
    old_log_p: np.ndarray  # (n,)
    old_y: np.ndarray  # (n, outputs): the policy's means or logits before the update


class Agent:
    def __init__(self, params: OnPolicyParameters, run: Run) -> None:
        self._params, self._run = params, run
        self._env, self._seed = env, _ = run.make_env()
        inputs, outputs = count_inputs(env.observation_space), count_outputs(env.action_space)
        weights, sizes = run.seeds.generator("weights"), [inputs, *[params.hidden_size] * params.hidden_layers]
        self.policy_net = new_network(initial_layers([*sizes, outputs], 0.01, weights))
        self.value_net = new_network(initial_layers([*sizes, 1], 1.0, weights))
        self.shuffling = new_stream(run.seeds.generator("shuffling"))
        self._filter = new_filter(inputs)
        discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
        actor = Actor(self.policy_net, discrete, self._filter.mean, self._filter.std)
        self._policy = Policy(actor, env.action_space, env.observation_space)

    def batches(self) -> Iterator[tuple[Samples, np.ndarray, float]]:
        """Each batch, its value targets, and the share of the run that was left before it. Update between two."""
        params, run, discrete = self._params, self._run, self._policy.actor.discrete
        rollout = Rollout(self._policy, self._env, self._seed, params.max_episode_steps)
        batch = new_batch(params.batch_size, self.policy_net.shape.inputs, self.policy_net.shape.outputs)
        noise, rest = run.seeds.generator("actions"), getattr(self._env.unwrapped, "rest", lambda: None)
        steps = completed_steps = 0
        episode_return = np.zeros(1)
        while (completed_steps if run.whole_batches else steps) < run.steps:
            remaining = 1 - completed_steps / run.steps
            batch.actions[:] = (noise.gumbel if discrete else noise.standard_normal)(size=batch.actions.shape)
            if cut_short := not run.counts(steps + params.batch_size):
                batch = first_steps(batch, run.steps - steps)
            rollout.fill(batch)
            rest()  # a real machine must not move on while we compute
            ends, returns = finished_episodes(batch.true_rewards, batch.ended, episode_return)
            if len(ends):
                run.add_episodes(steps + ends, returns)
                completed_steps = steps + int(ends[-1])
            steps += len(batch.rewards)
            if cut_short:  # Nothing is learnt from a part of a batch, so a run is the start of any longer one.
                run.progress(steps)
                return

            advantages, targets = estimate(params, self.value_net, self._filter, batch)
            absorb(self._filter, batch.observations[:-1])
            x = _filtered(self._filter, batch.observations[:-1])
            old = log_probabilities(self.policy_net, discrete, x, batch.actions)
            yield Samples(discrete, x, batch.actions, advantages, *old), targets, remaining
            if not (np.isfinite(self.policy_net.theta).all() and np.isfinite(self.value_net.theta).all()):
                raise Diverged(f"the networks' weights are not finite after {steps:,} steps")
            run.progress(steps)

    def evaluate(self) -> None:
        """Store the policy, and score it on episodes that training never saw.

        Training is over, so its environment serves. A new one would lack what that has kept, such as a wrapper's
        running means.
        """
        params, run = self._params, self._run
        run.policy = self._policy.to_arrays(params.hidden_size)
        evaluation = Rollout(self._policy, self._env, run.seeds.integer("evaluation"), params.max_episode_steps)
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


def compile_kernels(train: Callable[[Any, Run], None], params: OnPolicyParameters, env: gymnasium.Env) -> None:
    """Train briefly, through `step` and, if `env` is compiled, on a copy of it. No kernel depends on a shape."""
    brief = params.model_copy(update={"batch_size": 2, "eval_episodes": 1})
    train(brief, Run(2, 0, _OneStep))
    if is_compiled(env):
        train(brief, Run(2, 0, lambda: copy.deepcopy(env)))


class _OneStep(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, **arguments: Any) -> Any:
        return [0], {}

    def step(self, action: Any) -> Any:
        return [0], action[0], True, False, {}
