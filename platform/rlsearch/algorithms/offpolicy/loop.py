"""An off-policy run as a learner's kernel sees it. Each learner's `learn` is this loop:

    while True:
        for t in unlearnt_steps(loop):          learn from the steps that have been taken
            ...
        if not (has_steps_left(loop) and ...    choose `loop.action`
                and take_action(loop)):
            return

Where Python steps the environment, `take_action` returns False. Python then takes the step and calls `learn` again.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsearch.algorithms.neural.environments import TERMINATED, Compiled, step_compiled
from rlsearch.nn.replay import Minibatch, draw, remember
from rlsearch_hosts.draws import normal_pair, uniform
from rlsearch_hosts.jit import inner_kernel

CLOCK = np.dtype([(name, np.intp) for name in ("taken", "learnt", "pause", "learn_until", "updates", "failed")])
"""The steps taken and learnt from, the steps at which each is to stop for now, the updates, and a failure to act."""


class Plan(NamedTuple):
    steps: int
    learning_starts: int
    train_every: int
    updates_in_a_round: int
    step_size: float
    anneals: bool
    bootstraps: bool


class Loop(NamedTuple):
    plan: Plan
    clock: np.ndarray  # one CLOCK
    envs: Compiled
    observation: np.ndarray  # (1, inputs)
    action: np.ndarray  # (1, actions)
    following: np.ndarray  # (inputs,)
    rewards: np.ndarray  # of the steps up to the pause, counted back from the end
    ended: np.ndarray  # the same
    buffer: np.ndarray
    batch: Minibatch
    acting: np.ndarray  # a random stream
    replaying: np.ndarray  # and another, for the updates


@inner_kernel()
def unlearnt_steps(loop: Loop) -> Any:
    """Counted from 1. They count as learnt from now on."""
    clock = loop.clock[0]
    first, clock.learnt = clock.learnt + 1, min(clock.taken, clock.learn_until)
    return range(first, clock.learnt + 1)


@inner_kernel()
def updates_after(plan: Plan, t: int) -> int:
    return plan.updates_in_a_round if t > plan.learning_starts and t % plan.train_every == 0 else 0


@inner_kernel()
def step_size_after(plan: Plan, t: int) -> float:
    return plan.step_size * (1 - t / plan.steps) if plan.anneals else plan.step_size


@inner_kernel()
def minibatch_after(loop: Loop, t: int) -> Minibatch:
    loop.clock[0].updates += 1
    draw(loop.buffer, t, loop.replaying, loop.batch)
    return loop.batch


@inner_kernel()
def has_steps_left(loop: Loop) -> bool:
    return loop.clock[0].taken < loop.clock[0].pause


@inner_kernel()
def is_warming_up(loop: Loop) -> bool:
    return loop.clock[0].taken < loop.plan.learning_starts


@inner_kernel(inlined=False)
def take_action(loop: Loop, finite: bool) -> bool:
    """Take `loop.action`, if it is `finite` and the environment is compiled, and return whether it was taken."""
    clock = loop.clock[0]
    for j in range(loop.action.shape[1]):
        finite &= math.isfinite(loop.action[0, j])
    clock.failed = not finite
    if not (finite and loop.envs.step):
        return False
    before = loop.batch.now[0, : len(loop.following)]  # The minibatch is free between two updates.
    for j in range(len(before)):
        before[j] = loop.observation[0, j]
    reward, ended = step_compiled(loop.envs, np.intp(0), loop.action[0], loop.following, loop.observation[0])
    continues = ended != TERMINATED if loop.plan.bootstraps else not ended
    remember(loop.buffer, clock.taken, before, loop.action[0], loop.following, reward, continues)
    loop.rewards[clock.taken - clock.pause], loop.ended[clock.taken - clock.pause] = reward, ended
    clock.taken += 1
    return True


@inner_kernel(inlined=False)
def fill_gaussian(stream: np.ndarray, deviation: float, noise: np.ndarray) -> None:
    """Of noise[n, actions]."""
    spare = math.nan
    for i in range(noise.shape[0]):
        for j in range(noise.shape[1]):
            noise[i, j], spare = normal_pair(stream, deviation) if math.isnan(spare) else (spare, math.nan)


@inner_kernel(inlined=False)
def fill_uniform(stream: np.ndarray, action: np.ndarray) -> None:
    """Of action[1, actions], between -1 and 1."""
    for j in range(action.shape[1]):
        action[0, j] = uniform(stream, -1.0, 1.0)
