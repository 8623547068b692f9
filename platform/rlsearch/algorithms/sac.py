"""Soft actor-critic (Haarnoja et al., 2018), with a learnt temperature α and the details of Stable-Baselines3.

The policy's action is a = tanh(μ(s) + σ(s) ε), with Gaussian ε. Each update draws a minibatch of (s, a, r, s'), and

    fits Q₁ and Q₂ to   y = r + γ (min Q̄ᵢ(s', a') - α log π(a'|s')),   a' ~ π(s'), where Q̄ are the target networks
    lowers the policy's mean(α log π(a|s) - min Qᵢ(s, a)),   a ~ π(s)
    moves log α so that the policy's entropy nears minus the number of actions
    moves each Q̄ᵢ a share τ of the way to Qᵢ
"""

import math
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from rlsearch.algorithms.neural.compiling import train_briefly
from rlsearch.algorithms.neural.diagnostics import ENTROPY, POLICY_LOSS, note
from rlsearch.algorithms.neural.parameters import Widths, ours, with_default
from rlsearch.algorithms.neural.policy import SQUASHED, Actor, act
from rlsearch.algorithms.offpolicy.agent import BRIEF, Agent
from rlsearch.algorithms.offpolicy.critics import fit_critic
from rlsearch.algorithms.offpolicy.loop import (
    Loop,
    fill_gaussian,
    fill_uniform,
    has_steps_left,
    is_warming_up,
    minibatch_after,
    step_size_after,
    take_action,
    unlearnt_steps,
    updates_after,
)
from rlsearch.algorithms.offpolicy.parameters import OffPolicyParameters, buffer_bytes, check_continuous
from rlsearch.nn.adam import descend_number
from rlsearch.nn.replay import Minibatch
from rlsearch.nn.trainable import Trainable, follow, input_slopes, outputs, take_step, target_outputs
from rlsearch.nn.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch.runs.contracts import Algorithm
from rlsearch.runs.run import Run
from rlsearch_hosts.jit import inner_kernel, lean_kernel

__all__ = ["SAC"]

LOWEST_LOG_STD, HIGHEST_LOG_STD = -20.0, 2.0
SQUASH_EPSILON = 1e-6
"""Added to 1 - a², the slope of tanh, before its logarithm is taken."""


class SACParameters(OffPolicyParameters):
    other_names = OffPolicyParameters.other_names | ours(
        ent_coef="'entropy_coef'",
        alpha="'entropy_coef'",
        autotune="'entropy_coef: auto'",
        policy_lr="'step_size'",
        q_lr="'step_size'",
    )

    hidden_size: Widths = with_default(OffPolicyParameters, "hidden_size", 256)
    entropy_coef: Annotated[float, Field(ge=0)] | Literal["auto"] = Field(
        "auto", description="The temperature α, at least 0, or `auto` to learn it from 1."
    )

    @field_validator("entropy_coef", mode="before")
    @classmethod
    def _no_truth(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError(f"should be a number or auto, got {str(value).lower()}")
        return value


class Learner(NamedTuple):
    policy: Trainable  # its outputs are μ and then log σ
    q1: Trainable
    q2: Trainable
    log_alpha: np.ndarray  # with Adam's state, as `descend_number` takes it
    learns_alpha: bool
    gamma: float
    tau: float
    noise: np.ndarray  # (2n, actions): ε for s, and then for s'
    log_p: np.ndarray  # (n,), as the next
    targets: np.ndarray
    slopes: np.ndarray  # (n, actions): the policy's loss by each action
    sums: np.ndarray  # the diagnostics'


def new_learner(params: SACParameters, agent: Agent) -> Learner:
    inputs, actions, n = agent.inputs, agent.actions, params.minibatch_size
    policy, q1, q2 = agent.network(inputs, 2 * actions), *(agent.network(inputs + actions, 1) for _ in range(2))
    alpha = 1.0 if params.entropy_coef == "auto" else params.entropy_coef
    log_alpha = np.array([math.log(alpha) if alpha else -math.inf, 0, 0, 1, 1])
    noise, slopes = np.zeros((2 * n, actions), np.float32), np.zeros((n, actions), np.float32)
    settings = params.entropy_coef == "auto", params.gamma, params.tau
    room = noise, np.zeros(n), np.zeros(n), slopes
    return Learner(policy, q1, q2, log_alpha, *settings, *room, agent.diagnostics.sums)


def train(params: SACParameters, run: Run) -> None:
    agent = Agent(params, run)
    sac = new_learner(params, agent)
    agent.train(learn, sac, agent.actor(sac.policy, SQUASHED))


@lean_kernel()
def learn(sac: Learner, actor: Actor, loop: Loop) -> None:
    while True:
        for t in unlearnt_steps(loop):
            for _ in range(updates_after(loop.plan, t)):
                fill_gaussian(loop.replaying, 1.0, sac.noise)
                update(sac, minibatch_after(loop, t), step_size_after(loop.plan, t))
        if not has_steps_left(loop):
            return
        finite = act(actor, loop.observation, loop.action, np.intp(0))
        if is_warming_up(loop):
            fill_uniform(loop.acting, loop.action)
        else:
            fill_gaussian(loop.acting, 1.0, loop.action)
            sample(actor.net.y, loop.action, loop.action, sac.log_p)
        if not take_action(loop, finite):
            return


@lean_kernel()
def update(sac: Learner, batch: Minibatch, step_size: float) -> None:
    mode = swap_float_mode(FLUSH_DENORMALS)
    n, actions = sac.slopes.shape
    alpha = math.exp(sac.log_alpha[0])

    sample(outputs(sac.policy, batch.then), sac.noise[n:], batch.then, sac.log_p)
    q1, q2 = target_outputs(sac.q1, batch.then), target_outputs(sac.q2, batch.then)
    for i in range(n):
        soft_value = min(q1[i, 0], q2[i, 0]) - alpha * sac.log_p[i]
        sac.targets[i] = batch.rewards[i] + batch.continues[i] * sac.gamma * soft_value
    fit_critic(sac.q1, batch.now, sac.targets, 0.5, step_size, sac.sums)
    fit_critic(sac.q2, batch.now, sac.targets, 0.5, step_size, sac.sums)

    y = outputs(sac.policy, batch.now)
    sample(y, sac.noise[:n], batch.now, sac.log_p)
    q1, q2 = outputs(sac.q1, batch.now), outputs(sac.q2, batch.now)
    value = entropy = 0.0
    for i in range(n):
        first_is_lower = q1[i, 0] <= q2[i, 0]
        sac.q1.net.dy[i, 0], sac.q2.net.dy[i, 0] = (-1 / n, 0.0) if first_is_lower else (0.0, -1 / n)
        value, entropy = value + min(q1[i, 0], q2[i, 0]), entropy - sac.log_p[i]
    input_slopes(sac.q1.net, sac.slopes, False)
    input_slopes(sac.q2.net, sac.slopes, True)
    chain_through_sample(y, sac.noise, batch.now, sac.slopes, alpha / n, sac.policy.net.dy)
    take_step(sac.policy, batch.now, step_size, np.inf)

    if sac.learns_alpha:
        descend_number(sac.log_alpha, entropy / n + actions, step_size)
    follow(sac.q1, sac.tau)
    follow(sac.q2, sac.tau)
    note(sac.sums, POLICY_LOSS, -alpha * entropy - value, n)
    note(sac.sums, ENTROPY, entropy, n)
    swap_float_mode(mode)


@inner_kernel(inlined=False)
def sample(y: np.ndarray, noise: np.ndarray, x: np.ndarray, log_p: np.ndarray) -> None:
    """From the policy's outputs and noise[n, actions], write actions into the last columns of x, and their log π."""
    n, actions = noise.shape
    for i in range(n):
        log_p[i] = -actions * math.log(2 * math.pi) / 2
        for j in range(actions):
            log_std, epsilon = min(max(y[i, actions + j], LOWEST_LOG_STD), HIGHEST_LOG_STD), noise[i, j]
            a = 1 - 2 / (1 + math.exp(2 * (y[i, j] + math.exp(log_std) * epsilon)))  # tanh, by a quicker way
            log_p[i] -= epsilon * epsilon / 2 + log_std + math.log(1 - a * a + SQUASH_EPSILON)
            x[i, j - actions] = a


@inner_kernel(inlined=False)
def chain_through_sample(
    y: np.ndarray, noise: np.ndarray, x: np.ndarray, slopes: np.ndarray, weight: float, dy: np.ndarray
) -> None:
    """After `sample`, write the derivatives by the policy's outputs of a loss with these `slopes` + weight × log π."""
    n, actions = slopes.shape
    for i in range(n):
        for j in range(actions):
            a, log_std = np.float64(x[i, j - actions]), y[i, actions + j]
            dy[i, j] = by_mean = (1 - a * a) * (slopes[i, j] + weight * 2 * a / (1 - a * a + SQUASH_EPSILON))
            free = LOWEST_LOG_STD <= log_std <= HIGHEST_LOG_STD
            dy[i, actions + j] = by_mean * math.exp(log_std) * noise[i, j] - weight if free else 0.0


SAC = Algorithm(
    SACParameters,
    train,
    check_continuous,
    compile=partial(train_briefly, train, [SACParameters.model_validate(BRIEF)]),
    memory=buffer_bytes,
)
