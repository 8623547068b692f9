"""Collecting a batch of steps. The environments take turns, so row t is a step of environment t mod `envs`."""

from typing import NamedTuple

import numpy as np

from rlsearch.algorithms.neural.environments import Compiled, Environments, step_compiled
from rlsearch.algorithms.neural.policy import Actor, act, not_finite
from rlsearch.nn.filter import absorb
from rlsearch_hosts.jit import lean_kernel


class Batch(NamedTuple):
    observations: np.ndarray  # (n + envs, inputs), unfiltered: the last are where the next batch starts
    x: np.ndarray  # the same, as the policy saw them
    actions: np.ndarray  # (n, outputs)
    rewards: np.ndarray  # (n,)
    true_rewards: np.ndarray  # (n,): the task's own, which are scored
    ended: np.ndarray  # (n,): 0, TERMINATED or TRUNCATED
    following: np.ndarray  # (n, inputs): the observation that each step led to, before any reset


def new_batch(n: int, envs: int, inputs: int, outputs: int) -> Batch:
    shapes = (n + envs, inputs), (n + envs, inputs), (n, outputs), (n, inputs)
    observations, x, actions, following = (np.zeros(shape, np.float32) for shape in shapes)
    return Batch(observations, x, actions, np.zeros(n), np.zeros(n), np.zeros(n, np.uint8), following)


def fill(actor: Actor, envs: Environments, batch: Batch, start: int, stop: int, absorbs: bool) -> None:
    """Take the steps of these rows. `batch.actions` comes in as the noise for `act`.

    If it `absorbs`, the actor's filter learns from each observation before it is acted on.
    """
    if envs.are_compiled:
        if (t := _fill_compiled(actor, envs.compiled, batch, start, stop, absorbs)) < stop:
            raise not_finite(batch.observations[t])
        return
    observations, x, actions, rewards, true_rewards, ended, following = batch
    count = envs.count
    for t in range(start, stop):
        if absorbs:
            absorb(actor.filter, observations[t : t + 1])
        if not act(actor, observations, actions, t):
            raise not_finite(observations[t])
        x[t] = actor.net.x[0]
        rewards[t], true_rewards[t], ended[t] = envs.step(t % count, actions[t], following[t])
        observations[t + count] = envs.reset(t % count) if ended[t] else following[t]


@lean_kernel()
def _fill_compiled(actor: Actor, envs: Compiled, batch: Batch, start: int, stop: int, absorbs: bool) -> int:
    """Returns the row at which it stopped, which is early where an action isn't finite."""
    count = len(envs.states)
    for t in range(start, stop):
        if absorbs:
            absorb(actor.filter, batch.observations[t : t + 1])
        if not act(actor, batch.observations, batch.actions, t):
            return t
        for j in range(batch.x.shape[1]):
            batch.x[t, j] = actor.net.x[0, j]
        batch.rewards[t], batch.ended[t] = step_compiled(
            envs, t % count, batch.actions[t], batch.following[t], batch.observations[t + count]
        )
        batch.true_rewards[t] = batch.rewards[t]
    return stop
