"""Twin delayed deep deterministic policy gradients (Fujimoto et al., 2018), with the details of Stable-Baselines3.

The policy's action is a = tanh(μ(s)), with Gaussian noise while it explores. Each update draws a minibatch of
(s, a, r, s'), and

    fits Q₁ and Q₂ to   y = r + γ min Q̄ᵢ(s', a'),   a' = π̄(s') + clipped noise, where Q̄ and π̄ are the target networks

Every `policy_delay` updates, it also

    raises the policy's mean(Q₁(s, π(s)))
    moves each target network a share τ of the way to its own
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from rlsearch.algorithms.neural.compiling import train_briefly
from rlsearch.algorithms.neural.diagnostics import POLICY_LOSS, note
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
from rlsearch.nn.replay import Minibatch
from rlsearch.nn.trainable import Trainable, follow, input_slopes, outputs, take_step, target_outputs
from rlsearch.nn.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch.runs.contracts import Algorithm
from rlsearch.runs.run import Run
from rlsearch_hosts.jit import lean_kernel

__all__ = ["TD3"]

TARGET_NOISE, TARGET_NOISE_CLIP = 0.2, 0.5


class TD3Parameters(OffPolicyParameters):
    other_names = (
        OffPolicyParameters.other_names
        | ours(
            noise_std="'action_noise'",
            noise_type="'action_noise', which is always Gaussian",
            exploration_noise="'action_noise'",
            policy_frequency="'policy_delay'",
        )
        | dict.fromkeys(
            ["target_policy_noise", "target_noise_clip", "policy_noise", "noise_clip"],
            f"Here the target's noise is always {TARGET_NOISE}, clipped at {TARGET_NOISE_CLIP}.",
        )
    )

    hidden_size: Widths = with_default(OffPolicyParameters, "hidden_size", [400, 300])
    step_size: float = with_default(OffPolicyParameters, "step_size", 1e-3)
    action_noise: float = Field(0.0, ge=0, description="Standard deviation of exploration, for actions from -1 to 1.")
    policy_delay: int = Field(2, ge=1, description="Updates of the Q functions for each of the policy.")


class Learner(NamedTuple):
    policy: Trainable
    q1: Trainable
    q2: Trainable
    gamma: float
    tau: float
    action_noise: float
    policy_delay: int
    noise: np.ndarray  # (n, actions): for a', before it is clipped
    targets: np.ndarray  # (n,)
    sums: np.ndarray  # the diagnostics'


def new_learner(params: TD3Parameters, agent: Agent) -> Learner:
    inputs, actions, n = agent.inputs, agent.actions, params.minibatch_size
    policy, q1, q2 = agent.network(inputs, actions), *(agent.network(inputs + actions, 1) for _ in range(2))
    settings = params.gamma, params.tau, params.action_noise, params.policy_delay
    return Learner(policy, q1, q2, *settings, np.zeros((n, actions), np.float32), np.zeros(n), agent.diagnostics.sums)


def train(params: TD3Parameters, run: Run) -> None:
    agent = Agent(params, run)
    td3 = new_learner(params, agent)
    agent.train(learn, td3, agent.actor(td3.policy, SQUASHED))


@lean_kernel()
def learn(td3: Learner, actor: Actor, loop: Loop) -> None:
    action = loop.action
    while True:
        for t in unlearnt_steps(loop):
            for _ in range(updates_after(loop.plan, t)):
                fill_gaussian(loop.replaying, TARGET_NOISE, td3.noise)
                batch = minibatch_after(loop, t)
                update(td3, batch, step_size_after(loop.plan, t), loop.clock[0].updates % td3.policy_delay == 0)
        if not has_steps_left(loop):
            return
        fill_gaussian(loop.acting, td3.action_noise, action)
        finite = act(actor, loop.observation, action, np.intp(0))
        for j in range(action.shape[1]):
            action[0, j] = min(max(action[0, j], -1.0), 1.0)
        if is_warming_up(loop):
            fill_uniform(loop.acting, action)
        if not take_action(loop, finite):
            return


@lean_kernel()
def update(td3: Learner, batch: Minibatch, step_size: float, policy_too: bool) -> None:
    mode = swap_float_mode(FLUSH_DENORMALS)
    n, actions = td3.noise.shape

    y = target_outputs(td3.policy, batch.then)
    for i in range(n):
        for j in range(actions):
            noise = min(max(td3.noise[i, j], -TARGET_NOISE_CLIP), TARGET_NOISE_CLIP)
            batch.then[i, j - actions] = min(max(math.tanh(y[i, j]) + noise, -1.0), 1.0)
    q1, q2 = target_outputs(td3.q1, batch.then), target_outputs(td3.q2, batch.then)
    for i in range(n):
        td3.targets[i] = batch.rewards[i] + batch.continues[i] * td3.gamma * min(q1[i, 0], q2[i, 0])
    fit_critic(td3.q1, batch.now, td3.targets, 1.0, step_size, td3.sums)
    fit_critic(td3.q2, batch.now, td3.targets, 1.0, step_size, td3.sums)

    if policy_too:
        y, dy, value = outputs(td3.policy, batch.now), td3.policy.net.dy, 0.0
        for i in range(n):
            for j in range(actions):
                batch.now[i, j - actions] = math.tanh(y[i, j])
        q1 = outputs(td3.q1, batch.now)
        for i in range(n):
            td3.q1.net.dy[i, 0], value = -1 / n, value + q1[i, 0]
        input_slopes(td3.q1.net, dy, False)
        for i in range(n):
            for j in range(actions):
                dy[i, j] *= 1 - batch.now[i, j - actions] ** 2  # the slope of tanh
        take_step(td3.policy, batch.now, step_size, np.inf)
        follow(td3.policy, td3.tau)
        follow(td3.q1, td3.tau)
        follow(td3.q2, td3.tau)
        note(td3.sums, POLICY_LOSS, -value, n)
    swap_float_mode(mode)


TD3 = Algorithm(
    TD3Parameters,
    train,
    check_continuous,
    compile=partial(train_briefly, train, [TD3Parameters.model_validate(BRIEF)]),
    memory=buffer_bytes,
)
