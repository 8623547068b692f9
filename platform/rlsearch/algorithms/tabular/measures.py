"""A policy's error: its value at the start state of the true world, less the optimal policy's."""

from typing import NamedTuple

import numpy as np

from rlsearch.algorithms.tabular.planning import at
from rlsearch_hosts.gridworld.world import World
from rlsearch_hosts.jit import lean_kernel

TIE_NOISE = 1e-5


class Truth(NamedTuple):
    """A `World`, for kernels."""

    transitions: np.ndarray
    cumulative: np.ndarray
    rewards: np.ndarray
    expected_rewards: np.ndarray
    start: int
    discount: float
    optimum: float

    @classmethod
    def of(cls, world: World, discount: float) -> "Truth":
        optimum = float(world.solution(discount)[0][world.start_state])
        arrays = world.transitions, world.cumulative, world.rewards, world.expected_rewards
        return cls(*arrays, world.start_state, discount, optimum)


@lean_kernel()
def greedy_policy(q: np.ndarray, tolerance: float, noise: np.ndarray, policy: np.ndarray) -> None:
    """Fill `policy` (S,) with the best actions in the table `q`. Uniform `noise` (S, A) breaks ties."""
    states, actions = noise.shape
    for state in range(states):
        best = chosen = -np.inf
        for action in range(actions):
            best = max(best, q[at(state, action)])
        for action in range(actions):
            value = q[at(state, action)]
            value = (best if value >= best - tolerance else value) + TIE_NOISE * noise[state, action]
            if value > chosen:
                chosen, policy[state] = value, action


@lean_kernel()
def policy_error(truth: Truth, policy: np.ndarray, epsilon: float, system: np.ndarray) -> float:
    """Of taking `policy`'s actions, but a random one with chance `epsilon`. `system` (S, S + 1) is room to work in."""
    states, actions = truth.expected_rewards.shape
    # Row s is the equation r(s) + Σ (γ P(s, t) - [s = t]) V(t) = 0, with r(s) in column 0 and V(t) in column t + 1.
    for state in range(states):
        row = system[state]
        for column in range(states + 1):
            row[column] = 0.0
        for action in range(actions):
            chance = epsilon / actions + (1 - epsilon) * (action == policy[state])
            if chance > 0:
                row[0] += chance * truth.expected_rewards[state, action]
                for arrival in range(states):
                    row[arrival + 1] += truth.discount * chance * truth.transitions[state, action, arrival]
        row[state + 1] -= 1.0
    # The diagonal dominates, so elimination needs no pivoting, and a grid's rows stay mostly zero.
    for pivot in range(states - 1, 0, -1):
        for state in range(pivot):
            if system[state, pivot + 1] != 0:
                factor = system[state, pivot + 1] / system[pivot, pivot + 1]
                for column in range(pivot + 1):
                    system[state, column] -= factor * system[pivot, column]
    # Each row now holds only the states up to its own. Their values replace column 0.
    for state in range(truth.start + 1):
        for earlier in range(state):
            system[state, 0] += system[state, earlier + 1] * system[earlier, 0]
        system[state, 0] /= -system[state, state + 1]
    return min(system[truth.start, 0] - truth.optimum, 0.0)
