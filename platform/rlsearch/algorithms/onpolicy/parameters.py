"""The parameters that PPO and TRPO share, and the limits on their memory."""

from typing import Self

import gymnasium
from pydantic import Field, model_validator

from rlsearch.algorithms.onpolicy.policy import count_inputs, count_outputs
from rlsearch.nn.vectors import padded
from rlsearch_hosts.parameters import Parameters

MAX_WEIGHTS = 5_000_000
MAX_BATCH_NUMBERS = 50_000_000


class OnPolicyParameters(Parameters):
    hidden_layers: int = Field(2, ge=1, le=16, description="Hidden layers in each of the two networks.")
    hidden_size: int = Field(64, ge=1, le=16_384, description="Units in each hidden layer.")
    batch_size: int = Field(2048, ge=2, le=2**20, description="Steps collected for each update.")
    gamma: float = Field(0.99, ge=0, le=1, description="Discount factor.")
    lam: float = Field(0.95, ge=0, le=1, description="λ of generalised advantage estimation.")
    entropy_coef: float = Field(0.0, ge=0, description="Weight of the policy's entropy in its objective.")
    bootstrap_time_limit: bool = Field(
        True, description="Whether an episode cut by a time limit is worth its last state's value, and not 0."
    )
    max_episode_steps: int = Field(
        0, ge=0, description="Cut episodes here. 0 means the environment's declared time limit, or else 10,000."
    )
    eval_episodes: int = Field(10, ge=1, le=10_000, description="Episodes of the mean action behind `eval_return`.")

    @model_validator(mode="after")
    def _fits_some_environment(self) -> Self:
        _check_memory(self, inputs=1, outputs=1)
        return self


def check(params: OnPolicyParameters, env: gymnasium.Env) -> None:
    """Raise ValueError if the learner can't act in this environment, or would need too much memory for it."""
    _check_memory(params, count_inputs(env.observation_space), count_outputs(env.action_space))


def _check_memory(params: OnPolicyParameters, inputs: int, outputs: int) -> None:
    layers, size = params.hidden_layers, params.hidden_size
    if (weights := (inputs + (layers - 1) * size + outputs) * size) > MAX_WEIGHTS:
        raise ValueError(
            f"hidden_layers {layers} and hidden_size {size} make a network of {weights:,} weights; "
            f"the limit is {MAX_WEIGHTS:,}"
        )
    # Observations are kept raw, filtered and final, and TRPO keeps the activations of every fifth step, padded.
    if (numbers := params.batch_size * (3 * (inputs + outputs) + layers * padded(size, 32) // 5)) > MAX_BATCH_NUMBERS:
        raise ValueError(
            f"batch_size {params.batch_size} keeps {numbers:,} numbers for this network and environment; "
            f"the limit is {MAX_BATCH_NUMBERS:,}"
        )
