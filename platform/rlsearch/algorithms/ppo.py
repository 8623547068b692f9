"""Proximal policy optimisation (Schulman et al., 2017), with the details of OpenAI Baselines' `ppo1`.

Each iteration collects a batch with the policy π_old and estimates its advantages A and value targets R. Adam then
minimises, over shuffled minibatches,

    policy loss = -mean(min(ratio × A, clip(ratio, 1 - ε, 1 + ε) × A)) - c × entropy,   ratio = π(a|s) / π_old(a|s)
    value loss  = mean((V(s) - R)²)

There is no automatic differentiation. Each loss below gives its derivative, and `nn/` carries that back to the weights.
"""

import math
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rlsearch.algorithms.onpolicy.agent import REVISED_ON, Agent, Samples, compile_kernels
from rlsearch.algorithms.onpolicy.parameters import OnPolicyParameters, check
from rlsearch.nn.adam import Adam, Step, new_adam, next_step
from rlsearch.nn.distributions import chain_to_outputs, chunk_log_probabilities
from rlsearch.nn.network import Network, backward_rows, begin_backward, forward_rows
from rlsearch.nn.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch.runs.contracts import Algorithm
from rlsearch.runs.run import Run
from rlsearch_hosts.draws import shuffle
from rlsearch_hosts.jit import kernel, lean_kernel

__all__ = ["PPO"]


class PPOParameters(OnPolicyParameters):
    step_size: float = Field(3e-4, gt=0, description="Adam's step size.")
    minibatch_size: int = Field(64, ge=1, description="Samples in each Adam step; at most `batch_size`.")
    epochs: int = Field(10, ge=1, le=1000, description="Shuffled passes over each batch.")
    clip: float = Field(0.2, gt=0, description="How far the probability ratio may move from 1 and still be rewarded.")
    adam_epsilon: float = Field(1e-5, ge=1e-12, description="Added to the root of Adam's second moment.")
    schedule: Literal["constant", "linear"] = Field(
        "constant", description="`linear` takes `step_size` and `clip` to 0 over the run."
    )

    @model_validator(mode="after")
    def _minibatch_fits(self) -> Self:
        if self.minibatch_size > self.batch_size:
            raise ValueError(f"minibatch_size {self.minibatch_size} must be at most batch_size {self.batch_size}")
        return self


def train(params: PPOParameters, run: Run) -> None:
    agent = Agent(params, run)
    learner = PPOLearner(params, agent.policy_net, agent.value_net, agent.shuffling)
    for samples, targets, remaining in agent.batches():
        learner.update(samples, targets, remaining)
    agent.evaluate()


@lean_kernel()
def policy_gradient(
    net: Network, samples: Samples, rows: np.ndarray, clip: float, entropy_coef: float, step: Step
) -> None:
    """Take `step` down the policy loss of the minibatch `rows`. With `NO_STEP`, write `net.gradient`."""
    begin_backward(net)
    weight, log_p, slopes = 1 / len(rows), net.per_sample, net.per_sample
    for start in range(0, len(rows), len(net.y)):  # in chunks that fit the CPU's cache
        chunk = rows[start : start + len(net.y)]
        forward_rows(net, samples.x, chunk)
        chunk_log_probabilities(net, samples.discrete, samples.actions, chunk, log_p)
        for i in range(len(chunk)):
            ratio = math.exp(log_p[i] - samples.old_log_p[chunk[i]])
            advantage = samples.advantages[chunk[i]]
            # The min takes the clipped term, which is flat, once the ratio has moved by ε in the advantage's direction.
            clipped = (ratio - 1) * math.copysign(1.0, advantage) > clip
            slopes[i] = 0.0 if clipped else -weight * ratio * advantage  # ∂ loss / ∂ log π
        chain_to_outputs(net, samples.discrete, samples.actions, chunk, slopes, weight * entropy_coef)
        backward_rows(net, start, len(rows), step)


@lean_kernel()
def value_gradient(net: Network, x: np.ndarray, targets: np.ndarray, rows: np.ndarray, step: Step) -> None:
    """The same for the value loss."""
    begin_backward(net)
    weight = 2 / len(rows)
    for start in range(0, len(rows), len(net.y)):
        chunk = rows[start : start + len(net.y)]
        forward_rows(net, x, chunk)
        for i in range(len(chunk)):
            net.dy[i, 0] = weight * (net.y[i, 0] - targets[chunk[i]])  # ∂ loss / ∂ V = 2 (V - R) / n
        backward_rows(net, start, len(rows), step)


class PPOLearner:
    """One Adam over both networks, on the sum of their losses.

    They share no weight and Adam treats each weight alone, so one network can take all its steps before the other, on
    the same minibatches. The result is the same, and half as much has to fit in the CPU's cache.
    """

    def __init__(self, params: PPOParameters, policy: Network, value: Network, stream: np.ndarray) -> None:
        self.params, self.policy, self.value, self.stream = params, policy, value, stream
        self.policy_adam = new_adam(policy.theta, params.adam_epsilon)
        self.value_adam = new_adam(value.theta, params.adam_epsilon)

    def update(self, samples: Samples, targets: np.ndarray, remaining: float) -> None:
        p = self.params
        scale = remaining if p.schedule == "linear" else 1.0
        passes = p.epochs, p.minibatch_size, scale * p.step_size
        fit_policy(self.policy, self.policy_adam, samples, self.stream.copy(), *passes, scale * p.clip, p.entropy_coef)
        fit_value(self.value, self.value_adam, samples.x, targets, self.stream, *passes)


@kernel()
def fit_policy(
    net: Network,
    adam: Adam,
    samples: Samples,
    stream: np.ndarray,
    epochs: int,
    minibatch_size: int,
    step_size: float,
    clip: float,
    entropy_coef: float,
) -> None:
    """Take shuffled passes over the batch, dropping a last partial minibatch."""
    order = np.empty(len(samples.x), np.uint32)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for _ in range(epochs):
        shuffle(stream, order)
        for start in range(0, len(order) - minibatch_size + 1, minibatch_size):
            step = next_step(adam, net.theta, net.gradient, step_size)
            policy_gradient(net, samples, order[start : start + minibatch_size], clip, entropy_coef, step)
    swap_float_mode(mode)


@kernel()
def fit_value(
    net: Network,
    adam: Adam,
    x: np.ndarray,
    targets: np.ndarray,
    stream: np.ndarray,
    epochs: int,
    minibatch_size: int,
    step_size: float,
) -> None:
    """The same for the value network."""
    order = np.empty(len(targets), np.uint32)
    mode = swap_float_mode(FLUSH_DENORMALS)
    for _ in range(epochs):
        shuffle(stream, order)
        for start in range(0, len(order) - minibatch_size + 1, minibatch_size):
            step = next_step(adam, net.theta, net.gradient, step_size)
            value_gradient(net, x, targets, order[start : start + minibatch_size], step)
    swap_float_mode(mode)


PPO = Algorithm(
    PPOParameters, train, check, compile=partial(compile_kernels, train, PPOParameters()), revised_on=REVISED_ON
)
