"""An agent's model of the transitions, and value iteration on it (equation 2). A run spends most of its time here.

A table of pairs is laid out in tiles of LANES states by ROWS actions: (blocks of states, actions, LANES), padded.
Transitions are kept by diagonal. Diagonal d of a block holds each of its states' chance of moving to the state as far
along from d - MARGIN as it is from the block's first. So one row of values serves a whole tile, and a sweep skips the
empty diagonals: all but five, in a grid.
"""

from typing import Any, NamedTuple

import numpy as np

from rlsearch.algorithms.tabular.tiles import (
    LANES,
    ROWS,
    TILE,
    add_up,
    column_max,
    distance,
    full_row,
    full_tile,
    largest,
    load_row,
    load_tile,
    store,
)
from rlsearch_hosts.jit import lean_kernel

ACCURACY = 1e-3
MARGIN = LANES - 1
NEVER = -1e300
"""The Q of the actions that only pad a tile."""


class Model(NamedTuple):
    """A pair's row is all zeros until it is first visited."""

    chances: np.ndarray
    """(blocks, diagonals, actions, LANES)."""
    filled: np.ndarray
    """(blocks, diagonals): how many of a diagonal's chances aren't zero."""
    in_use: np.ndarray
    """(blocks, diagonals): first, in order, the diagonals that hold any."""
    used: np.ndarray
    """(blocks,): how many those are."""
    unvisited: np.ndarray
    """A table: 1 or 0."""


class Plan(NamedTuple):
    rewards: np.ndarray
    """A table. An unvisited pair leads nowhere, so its reward is its Q."""
    q: np.ndarray
    """A table."""
    values: np.ndarray
    """(2, MARGIN + states + padding): each state's best Q, and room for the next sweep's."""


def new_model(states: int, actions: int) -> Model:
    unvisited = _table(states, actions, 1.0, 0.0)
    blocks, padded_actions, _ = unvisited.shape
    filled, in_use = np.zeros((2, blocks, states + MARGIN), np.int64)
    return Model(_zeros(*filled.shape, padded_actions, LANES), filled, in_use, np.zeros(blocks, np.int64), unvisited)


def new_plan(states: int, actions: int, first_value: float) -> Plan:
    rewards, q = (_table(states, actions, first_value, NEVER) for _ in range(2))
    values = _zeros(2, (len(q) + 2) * LANES)
    values[0, MARGIN : MARGIN + states] = first_value
    return Plan(rewards, q, values)


def _table(states: int, actions: int, value: float, padding: float) -> np.ndarray:
    table = _zeros(-(-states // LANES), -(-actions // ROWS) * ROWS, LANES)
    table[:, :actions] = value
    table[:, actions:] = padding
    table[-1, :, (states - 1) % LANES + 1 :] = 0.0
    return table


def _zeros(*shape: int) -> np.ndarray:
    """Zeros that start a cache line, so that no row of a tile straddles two."""
    size = int(np.multiply.reduce(shape))
    room = np.zeros(size + 8)
    skip = -room.__array_interface__["data"][0] % 64 // 8
    return room[skip : skip + size].reshape(shape)


@lean_kernel(inline="always")
def at(state: int, action: int) -> tuple[int, int, int]:
    """A pair's place in a table."""
    return state // LANES, action, state % LANES


@lean_kernel()
def set_row(model: Model, state: int, action: int, row: np.ndarray) -> None:
    """Give a pair its chance of each next state."""
    block, _, lane = at(state, action)
    model.unvisited[block, action, lane] = 0.0
    relist = False
    for arrival in range(len(row)):
        diagonal = arrival - lane + MARGIN
        gained = int(row[arrival] > 0) - int(model.chances[block, diagonal, action, lane] > 0)
        model.chances[block, diagonal, action, lane] = row[arrival]
        if gained:
            model.filled[block, diagonal] += gained
            relist = True
    if relist:
        model.used[block] = 0
        for diagonal in range(model.filled.shape[1]):
            if model.filled[block, diagonal]:
                model.in_use[block, model.used[block]] = diagonal
                model.used[block] += 1


@lean_kernel(forceinline=True)
def _sweep(model: Model, plan: Plan, gamma: float, old: int, new: int, unknown: Any) -> float:
    """Q ← R + γ (P · V) for every pair, with V at the offset `old`. Returns the largest change.

    The order of the arithmetic is the equation's, for rounding decides between Qs that would otherwise tie.
    `unknown` is the value of where an unvisited pair leads, or None.
    """
    blocks, diagonals, actions, _ = model.chances.shape
    width = actions * LANES
    change = full_row(0.0)
    for block in range(blocks):
        best = full_row(NEVER)
        tile = 0
        while tile < width:
            pairs = block * width + tile
            expected = full_tile(0.0)
            if unknown is not None:
                expected = load_tile(model.unvisited, pairs) * full_row(unknown)
            for index in range(model.used[block]):
                diagonal = model.in_use[block, index]
                chances = load_tile(model.chances, (block * diagonals + diagonal) * width + tile)
                expected = expected + chances * load_row(plan.values, old + diagonal)
            q = load_tile(plan.rewards, pairs) + full_row(gamma) * expected
            change = column_max(change, distance(q, load_tile(plan.q, pairs)))
            best = column_max(best, q)
            store(plan.q, pairs, q)
            tile += TILE
        store(plan.values, new + MARGIN + block * LANES, best)
    return largest(change)


@lean_kernel(inline="always")
def _goes_on(change: float, sweeps: int, gamma: float) -> bool:
    # After 100 horizons any first change has shrunk by e⁻¹⁰⁰, so what still moves is rounding.
    return change >= ACCURACY and sweeps * (1 - gamma) < 100


@lean_kernel()
def replan(model: Model, plan: Plan, gamma: float) -> int:
    """Value iteration from the current Q, in which unvisited pairs keep theirs. Returns the number of sweeps."""
    old, new = 0, plan.values.shape[1]
    sweeps, change = 0, np.inf
    while _goes_on(change, sweeps, gamma):
        change = _sweep(model, plan, gamma, old, new, None)
        old, new = new, old
        sweeps += 1
    for offset in range(0, old, LANES):
        store(plan.values, offset, load_row(plan.values, old + offset))
    return sweeps


@lean_kernel()
def plan_afresh(model: Model, plan: Plan, gamma: float, states: int) -> int:
    """Value iteration from Q = 0, in which an unvisited pair leads to every state alike."""
    for index in range(plan.q.size):
        plan.q.flat[index] = NEVER if plan.rewards.flat[index] == NEVER else 0.0
    for offset in range(0, plan.values.size, LANES):
        store(plan.values, offset, full_row(0.0))
    old, new = 0, plan.values.shape[1]
    sweeps, change = 0, np.inf
    while _goes_on(change, sweeps, gamma):
        total = full_row(0.0)
        for block in range(len(plan.q)):
            total = total + load_row(plan.values, old + MARGIN + block * LANES)
        change = _sweep(model, plan, gamma, old, new, add_up(total) / states)
        old, new = new, old
        sweeps += 1
    return sweeps
