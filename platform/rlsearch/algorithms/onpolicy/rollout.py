"""Collecting steps: in compiled code on a compiled environment, and through `step` on any other.

Both ways fill the same batch with the same numbers.
"""

import math
from typing import Any, NamedTuple, cast

import gymnasium
import numpy as np

from rlsearch.algorithms.onpolicy.policy import Actor, Policy, act
from rlsearch.errors import Diverged
from rlsearch.runs.time_limit import episode_limit
from rlsearch.runs.true_rewards import TrueRewards
from rlsearch_hosts import compiled
from rlsearch_hosts.jit import kernel, lean_kernel

TERMINATED, TRUNCATED = 1, 2


class Batch(NamedTuple):
    observations: np.ndarray  # (n + 1, inputs), unfiltered: the last is where the next batch starts
    actions: np.ndarray  # (n, outputs)
    rewards: np.ndarray  # (n,)
    true_rewards: np.ndarray  # (n,): the task's own, which are scored
    ended: np.ndarray  # (n,): 0, TERMINATED or TRUNCATED
    finals: np.ndarray  # (n, inputs): where a step ended an episode, the observation that it led to


def new_batch(n: int, inputs: int, outputs: int) -> Batch:
    observations, actions, finals = (np.zeros(s, np.float32) for s in ((n + 1, inputs), (n, outputs), (n, inputs)))
    return Batch(observations, actions, np.zeros(n), np.zeros(n), np.zeros(n, np.uint8), finals)


def first_steps(batch: Batch, n: int) -> Batch:
    return Batch(batch.observations[: n + 1], *(array[:n] for array in batch[1:]))


class Rollout:
    """One policy at work in one environment, which it resets with `seed`."""

    def __init__(self, policy: Policy, env: gymnasium.Env, seed: int, max_episode_steps: int) -> None:
        self._policy, self._env = policy, cast(Any, env)
        self._limit, self._true = episode_limit(env, max_episode_steps), TrueRewards(env)
        self._observation = policy.flatten(env.reset(seed=seed)[0])
        self._episode_steps = 0
        self._compiled = compiled.is_compiled(self._env) and self._limit >= self._env.episode_steps
        self._compiled &= policy.scaling.changes_nothing

    def fill(self, batch: Batch) -> None:
        """Take a batch of steps; episodes run on into the next. `batch.actions` comes in as the noise for `act`."""
        batch.observations[0] = self._observation
        if not self._compiled:
            self._fill_by_steps(batch)
        elif not fill_compiled(self._env.state, self._policy.actor, batch):
            raise Diverged("an action is not finite")
        self._observation = batch.observations[-1].copy()

    def play(self, episodes: int) -> np.ndarray:
        """The returns of whole episodes of the mean action."""
        inputs, *_, outputs = self._policy.actor.net.shape
        if self._compiled:
            batch = new_batch(episodes * self._env.episode_steps, inputs, outputs)
            self.fill(batch)
            return finished_episodes(batch.rewards, batch.ended, np.zeros(1))[1][:episodes]
        returns, flat = np.zeros(episodes), self._observation
        for episode in range(episodes):
            if episode:
                flat = self._policy.flatten(self._env.reset()[0])
            ended = 0
            while not ended:
                flat, _, reward, ended = self._step(
                    self._policy.sample(flat[None], np.zeros((1, outputs), np.float32), 0)
                )
                returns[episode] += reward
        return returns

    def _fill_by_steps(self, batch: Batch) -> None:
        for t in range(len(batch.rewards)):
            action = self._policy.sample(batch.observations, batch.actions, t)
            flat, batch.rewards[t], batch.true_rewards[t], batch.ended[t] = self._step(action)
            if batch.ended[t]:
                batch.finals[t], flat = flat, self._policy.flatten(self._env.reset()[0])
            batch.observations[t + 1] = flat

    def _step(self, action: Any) -> tuple[np.ndarray, float, float, int]:
        observation, given, terminated, truncated, _ = self._env.step(action)
        reward = np.asarray(given, float).item()
        if not math.isfinite(reward):
            raise Diverged(f"a reward is {reward}")
        self._episode_steps += 1
        ended = TERMINATED if terminated else TRUNCATED if truncated or self._episode_steps >= self._limit else 0
        flat = self._policy.flatten(observation)
        if ended:
            self._episode_steps = 0
            if not np.isfinite(flat).all():  # `act` checks every observation but an episode's last
                raise Diverged("an observation is not finite")
        return flat, reward, self._true(reward), ended


@lean_kernel()
def fill_compiled(state: Any, actor: Actor, batch: Batch) -> bool:
    """`Rollout.fill` on a compiled environment. Stops, returning False, at an action that isn't finite."""
    for t in range(len(batch.rewards)):
        if not act(actor, batch.observations, batch.actions, t):
            return False
        observation = batch.observations[t + 1]
        batch.rewards[t], terminated, truncated = compiled.step(state, batch.actions[t], observation)
        batch.true_rewards[t] = batch.rewards[t]
        batch.ended[t] = TERMINATED if terminated else TRUNCATED if truncated else 0
        if batch.ended[t]:
            for j in range(len(observation)):
                batch.finals[t, j] = observation[j]
            compiled.reset(state, observation)
    return True


@kernel()
def finished_episodes(rewards: np.ndarray, ended: np.ndarray, carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of the batch's steps had been taken when each episode ended, and its return.

    carried[0] is the return so far of the episode in progress, before the batch and after it.
    """
    ends, returns, count = np.empty(len(rewards), np.int64), np.empty(len(rewards)), 0
    for t in range(len(rewards)):
        carried[0] += rewards[t]
        if ended[t]:
            ends[count], returns[count], carried[0] = t + 1, carried[0], 0.0
            count += 1
    return ends[:count], returns[:count]
