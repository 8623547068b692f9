"""Proximal policy optimisation (Schulman et al., 2017), with the details of OpenAI Baselines' `ppo1`."""

from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rlsearch.algorithms.onpolicy.adam import Adam, new_adam, next_step
from rlsearch.algorithms.onpolicy.network import Network
from rlsearch.algorithms.onpolicy.parameters import OnPolicyParameters, check
from rlsearch.algorithms.onpolicy.surrogate import Samples, policy_gradient
from rlsearch.algorithms.onpolicy.training import compile_kernels, train
from rlsearch.algorithms.onpolicy.value import fit_value
from rlsearch.algorithms.onpolicy.vectors import FLUSH_DENORMALS, swap_float_mode
from rlsearch.contracts import Algorithm
from rlsearch_hosts.draws import shuffle
from rlsearch_hosts.jit import kernel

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


PPO = Algorithm(
    PPOParameters,
    train=partial(train, PPOLearner),
    check=check,
    compile=partial(compile_kernels, PPOLearner, PPOParameters()),
)
