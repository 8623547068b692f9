"""Generalised advantage estimation (Schulman et al., 2016), and the scaling of rewards before it.

δₜ = rₜ + γ V(sₜ₊₁) - V(sₜ)        Aₜ = δₜ + γ λ Aₜ₊₁        the value's target Rₜ = Aₜ + V(sₜ)

In a batch, the environments take turns, so step t + 1 of one is `envs` rows after its step t.
"""

import math

import numpy as np

from rlsearch_hosts.jit import lean_kernel

REWARD_CLIP = 10.0


def gae(
    rewards: np.ndarray, ended: np.ndarray, values: np.ndarray, gamma: float, lam: float, standardise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The advantages and value targets of n steps. `values` goes on with the state that each environment is left in."""
    advantages, targets = np.zeros(len(values)), np.empty(len(rewards))
    _gae(rewards, ended, values, gamma, lam, standardise, advantages, targets)
    return advantages[: len(rewards)], targets


@lean_kernel()
def _gae(
    rewards: np.ndarray,
    ended: np.ndarray,
    values: np.ndarray,
    gamma: float,
    lam: float,
    standardise: bool,
    advantages: np.ndarray,
    targets: np.ndarray,
) -> None:
    n, envs = len(rewards), len(values) - len(rewards)
    mean = variance = 0.0
    for t in range(n - 1, -1, -1):
        future = 0.0 if ended[t] else gamma * (values[t + envs] + lam * advantages[t + envs])
        advantages[t] = rewards[t] + future - values[t]
        targets[t] = advantages[t] + values[t]
        mean += advantages[t]
    if standardise:
        mean /= n
        for t in range(n):
            variance += (advantages[t] - mean) ** 2
        scale = math.sqrt(n / variance) if variance else 0.0
        for t in range(n):
            advantages[t] = (advantages[t] - mean) * scale


class RewardScaler:
    """Divides rewards by the running standard deviation of the discounted return, as `VecNormalize` does."""

    def __init__(self, envs: int, gamma: float) -> None:
        self._gamma, self._returns = gamma, np.zeros(envs)
        self._moments = np.array([1e-4, 0.0, 1e-4])  # a count, a sum, and a sum of squares

    def __call__(self, rewards: np.ndarray, ended: np.ndarray) -> None:
        _scale(rewards, ended, self._gamma, self._returns, self._moments)


@lean_kernel()
def _scale(rewards: np.ndarray, ended: np.ndarray, gamma: float, returns: np.ndarray, moments: np.ndarray) -> None:
    for first in range(0, len(rewards), len(returns)):
        for e in range(len(returns)):
            returns[e] = gamma * returns[e] + rewards[first + e]
            moments[0], moments[1], moments[2] = moments[0] + 1, moments[1] + returns[e], moments[2] + returns[e] ** 2
        std = math.sqrt(max(moments[2] / moments[0] - (moments[1] / moments[0]) ** 2, 0.0) + 1e-8)
        for e in range(len(returns)):
            rewards[first + e] = min(max(rewards[first + e] / std, -REWARD_CLIP), REWARD_CLIP)
            if ended[first + e]:
                returns[e] = 0.0
