"""A replay buffer, and the minibatches that are drawn from it."""

from typing import NamedTuple

import numpy as np

from rlsearch_hosts.draws import uniform
from rlsearch_hosts.jit import inner_kernel, lean_kernel


class Minibatch(NamedTuple):
    now: np.ndarray  # (n, inputs + actions): an observation and its action, as a Q function takes them
    then: np.ndarray  # the same: the next observation, and room for an action
    rewards: np.ndarray  # (n,)
    continues: np.ndarray  # (n,): 0 where the next state is worth nothing, and otherwise 1


def row_length(inputs: int, actions: int) -> int:
    """A row holds an observation, its action, the next observation, the reward, and whether the episode continues."""
    return 2 * inputs + actions + 2


def new_buffer(capacity: int, inputs: int, actions: int) -> np.ndarray:
    """The system gives it memory only as its rows are first written."""
    return np.empty((capacity, row_length(inputs, actions)), np.float32)


def new_minibatch(n: int, inputs: int, actions: int) -> Minibatch:
    return Minibatch(*(np.zeros(shape, np.float32) for shape in [(n, inputs + actions)] * 2 + [n] * 2))


@lean_kernel()
def remember(
    buffer: np.ndarray,
    t: int,
    observation: np.ndarray,
    action: np.ndarray,
    following: np.ndarray,
    reward: float,
    continues: bool,
) -> None:
    """Keep step t, from 0, in the place of the oldest."""
    row, inputs = buffer[t % len(buffer)], len(observation)
    for j in range(inputs):
        row[j], row[inputs + len(action) + j] = observation[j], following[j]
    for j in range(len(action)):
        row[inputs + j] = action[j]
    row[-2], row[-1] = reward, continues


@inner_kernel(inlined=False)
def draw(buffer: np.ndarray, steps: int, stream: np.ndarray, batch: Minibatch) -> None:
    """Fill `batch`, with replacement, from a buffer that has been given so many `steps`."""
    filled, columns = min(steps, len(buffer)), batch.now.shape[1]
    for i in range(len(batch.rewards)):
        row = buffer[min(int(uniform(stream, 0.0, float(filled))), filled - 1)]
        for j in range(columns):
            batch.now[i, j] = row[j]
        for j in range(len(row) - columns - 2):
            batch.then[i, j] = row[columns + j]
        batch.rewards[i], batch.continues[i] = row[-2], row[-1]
