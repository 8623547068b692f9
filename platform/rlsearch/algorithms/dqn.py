"""Deep Q-learning (Mnih et al., 2015), with the details of Stable-Baselines3.

It takes a random action with a chance ε that falls from 1, and otherwise the one with the largest Q(s, a). Each update
draws a minibatch of (s, a, r, s'), and lowers the Huber loss between Q(s, a) and

    y = r + γ Q̄(s', a'),   where Q̄ is the target network

a' is the best action by Q̄, or with `double` by Q (van Hasselt et al., 2016). Every `target_every` steps, Q̄ moves a
share τ of the way to Q.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from rlsearch.algorithms.neural.compiling import train_briefly
from rlsearch.algorithms.neural.diagnostics import Q_VALUE, VALUE_LOSS, note
from rlsearch.algorithms.neural.parameters import ours, with_default
from rlsearch.algorithms.neural.policy import DISCRETE, Actor, act
from rlsearch.algorithms.offpolicy.agent import BRIEF, Agent
from rlsearch.algorithms.offpolicy.loop import (
    Loop,
    has_steps_left,
    is_warming_up,
    minibatch_after,
    step_size_after,
    take_action,
    unlearnt_steps,
    updates_after,
)
from rlsearch.algorithms.offpolicy.parameters import OffPolicyParameters, buffer_bytes, check_discrete
from rlsearch.nn.replay import Minibatch
from rlsearch.nn.trainable import Trainable, follow, outputs, take_step, target_outputs
from rlsearch.nn.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch.runs.contracts import Algorithm
from rlsearch.runs.run import Run
from rlsearch_hosts.draws import uniform
from rlsearch_hosts.jit import inner_kernel, lean_kernel

__all__ = ["DQN"]

MAX_GRAD_NORM = 10.0


class DQNParameters(OffPolicyParameters):
    other_names = (
        OffPolicyParameters.other_names
        | ours(
            target_update_interval="'target_every'",
            target_network_frequency="'target_every'",
            exploration_final_eps="'final_epsilon'",
            end_e="'final_epsilon'",
        )
        | dict.fromkeys(["exploration_initial_eps", "start_e"], "Here ε always starts at 1.")
        | {"max_grad_norm": f"Here it is always {MAX_GRAD_NORM:g}."}
    )

    step_size: float = with_default(OffPolicyParameters, "step_size", 1e-4)
    minibatch_size: int = with_default(OffPolicyParameters, "minibatch_size", 32)
    tau: float = with_default(OffPolicyParameters, "tau", 1.0)
    train_every: int = with_default(OffPolicyParameters, "train_every", 4)
    target_every: int = Field(10_000, ge=1, description="Steps between two moves of the target network.")
    exploration_fraction: float = Field(0.1, ge=0, le=1, description="The share of the run over which ε falls.")
    final_epsilon: float = Field(0.05, ge=0, le=1, description="The chance of a random action after that.")
    double: bool = Field(False, description="Whether Q, and not its target, picks the next state's action.")


class Learner(NamedTuple):
    q: Trainable
    gamma: float
    tau: float
    target_every: int
    exploration_fraction: float
    final_epsilon: float
    double: bool
    best: np.ndarray  # (n,): a'
    targets: np.ndarray  # (n,)
    sums: np.ndarray  # the diagnostics'


def new_learner(params: DQNParameters, agent: Agent) -> Learner:
    p, n = params, params.minibatch_size
    settings = p.gamma, p.tau, p.target_every, p.exploration_fraction, p.final_epsilon, p.double
    q = agent.network(agent.inputs, agent.actions)
    return Learner(q, *settings, np.zeros(n, np.intp), np.zeros(n), agent.diagnostics.sums)


def train(params: DQNParameters, run: Run) -> None:
    agent = Agent(params, run)
    dqn = new_learner(params, agent)
    agent.train(learn, dqn, agent.actor(dqn.q, DISCRETE))


@lean_kernel()
def learn(dqn: Learner, actor: Actor, loop: Loop) -> None:
    action, actions = loop.action, loop.action.shape[1]
    while True:
        for t in unlearnt_steps(loop):
            if t % dqn.target_every == 0:
                follow(dqn.q, dqn.tau)
            for _ in range(updates_after(loop.plan, t)):
                update(dqn, minibatch_after(loop, t), step_size_after(loop.plan, t))
        if not has_steps_left(loop):
            return
        for j in range(actions):
            action[0, j] = 0.0
        finite = act(actor, loop.observation, action, np.intp(0))
        if is_warming_up(loop) or uniform(loop.acting, 0.0, 1.0) < epsilon(dqn, loop.clock[0].taken / loop.plan.steps):
            drawn = min(int(uniform(loop.acting, 0.0, float(actions))), actions - 1)
            for j in range(actions):
                action[0, j] = j == drawn
        if not take_action(loop, finite):
            return


@inner_kernel()
def epsilon(dqn: Learner, progress: float) -> float:
    if progress >= dqn.exploration_fraction:
        return dqn.final_epsilon
    return 1 + (dqn.final_epsilon - 1) * progress / dqn.exploration_fraction


@lean_kernel()
def update(dqn: Learner, batch: Minibatch, step_size: float) -> None:
    mode = swap_float_mode(FLUSH_DENORMALS)
    n, actions = dqn.q.net.dy.shape

    if dqn.double:
        argmax(outputs(dqn.q, batch.then), dqn.best)
    q = target_outputs(dqn.q, batch.then)
    if not dqn.double:
        argmax(q, dqn.best)
    for i in range(n):
        dqn.targets[i] = batch.rewards[i] + batch.continues[i] * dqn.gamma * q[i, dqn.best[i]]

    q, loss, value = outputs(dqn.q, batch.now), 0.0, 0.0
    for i in range(n):
        for j in range(actions):
            taken = batch.now[i, j - actions]  # one-hot
            error = q[i, j] - dqn.targets[i]
            slope = min(max(error, -1.0), 1.0)  # of the Huber loss
            dqn.q.net.dy[i, j] = taken * slope / n
            loss, value = loss + taken * slope * (error - slope / 2), value + taken * q[i, j]
    take_step(dqn.q, batch.now, step_size, MAX_GRAD_NORM)
    note(dqn.sums, VALUE_LOSS, loss, n)
    note(dqn.sums, Q_VALUE, value, n)
    swap_float_mode(mode)


@inner_kernel(inlined=False)
def argmax(q: np.ndarray, best: np.ndarray) -> None:
    for i in range(len(q)):
        best[i] = 0
        for j in range(1, q.shape[1]):
            best[i] = j if q[i, j] > q[i, best[i]] else best[i]


DQN = Algorithm(
    DQNParameters,
    train,
    check_discrete,
    compile=partial(train_briefly, train, [DQNParameters.model_validate(BRIEF)]),
    memory=buffer_bytes,
)
