"""An agent's model of the transitions, and value iteration on it (equation 2). A run spends most of its time here.

A table of pairs is laid out in tiles of ROWS actions by LANES states: (blocks of states, actions, LANES), padded.
Transitions are kept by diagonal: diagonal d of a tile holds the chance that the state in lane i moves to state
d + i - MARGIN. So one row of values serves a whole tile, and a sweep skips empty diagonals: in a grid, all but five.
"""

import math
from functools import lru_cache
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
END = -1
NEVER = -1e300
"""The Q of the actions that only pad a tile."""


class Model(NamedTuple):
    """A pair's row is all zeros until it is first visited."""

    chances: np.ndarray
    """(tiles × diagonals × TILE,)."""
    filled: np.ndarray
    """(tiles × diagonals,): how many of a diagonal's chances aren't zero."""
    in_use: np.ndarray
    """(tiles × diagonals,): each tile's diagonals that hold any, in order, and then END."""
    unvisited: np.ndarray
    """A table: 1 or 0."""
    diagonals: int


class Plan(NamedTuple):
    rewards: np.ndarray
    """A table. An unvisited pair leads nowhere, so its reward is its Q."""
    q: np.ndarray
    """A table."""
    values: np.ndarray
    """(2, MARGIN + states + padding): each state's best Q, and room for the next sweep's."""


def new_model(states: int, actions: int) -> Model:
    unvisited = _table(states, actions, 1.0, 0.0)
    diagonals = states + MARGIN + 1
    size = unvisited.size // TILE * diagonals
    return Model(_zeros(size * TILE), np.zeros(size, np.int64), np.full(size, END), unvisited.copy(), diagonals)


def new_plan(states: int, actions: int, first_value: float) -> Plan:
    table = _table(states, actions, first_value, NEVER)
    rewards, q = both = _zeros(2, *table.shape)
    both[:] = table
    values = np.zeros((2, (len(q) + 2) * LANES))
    values[0, MARGIN : MARGIN + states] = first_value
    return Plan(rewards, q, values)


@lru_cache(maxsize=8)
def _table(states: int, actions: int, value: float, padding: float) -> np.ndarray:
    table = np.full((math.ceil(states / LANES), math.ceil(actions / ROWS) * ROWS, LANES), padding)
    table[:, :actions] = value
    table[-1, :, (states - 1) % LANES + 1 :] = 0.0
    return table


def _zeros(*shape: int) -> np.ndarray:
    """Zeros that start a cache line, so that no row of a tile straddles two."""
    room = np.zeros(math.prod(shape) + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip - 8].reshape(shape)


@lean_kernel(forceinline=True)
def at(state: int, action: int) -> tuple[Any, Any, Any]:
    """A pair's place in a table. Unsigned indices spare the check for negative ones."""
    return np.uintp(state // LANES), np.uintp(action), np.uintp(state % LANES)


@lean_kernel(forceinline=True)
def set_row(model: Model, state: int, action: int, arrivals: np.ndarray, weights: np.ndarray, total: float) -> None:
    """Give a pair the chance `weights[i] / total` of moving to state `arrivals[i]`."""
    model.unvisited[at(state, action)] = 0.0
    lane = state % LANES
    first = (state // LANES * model.unvisited.shape[1] + action) // ROWS * model.diagonals
    relist = False
    for index, arrival in enumerate(arrivals):
        diagonal = first + arrival - lane + MARGIN
        place = np.uintp(diagonal * TILE + action % ROWS * LANES + lane)
        if (weights[index] > 0) != (model.chances[place] > 0):
            model.filled[diagonal] += 1 if weights[index] > 0 else -1
            relist |= model.filled[diagonal] <= 1
        model.chances[place] = weights[index] / total
    if relist:
        last = first
        for diagonal in range(model.diagonals):
            if model.filled[first + diagonal]:
                model.in_use[last] = diagonal
                last += 1
        model.in_use[last] = END


@lean_kernel(forceinline=True)
def _sweep(model: Model, plan: Plan, gamma: float, side: int, unknown: Any) -> float:
    """Q ← R + γ (P · V) for every pair, from the row `side` of the values to the other. Returns the largest change.

    The order of the arithmetic is the equation's, for rounding decides between Qs that would otherwise tie.
    `unknown` is the value of where an unvisited pair leads, or None.
    """
    old, new = side * plan.values.shape[1], (1 - side) * plan.values.shape[1]
    change, best = full_row(0.0), full_row(NEVER)
    first, actions = 0, 0
    for tile in range(plan.q.size // TILE):
        expected = full_tile(0.0)
        if unknown is not None:
            expected = load_tile(model.unvisited, tile * TILE) * full_row(unknown)
        listed = first
        while model.in_use[np.uintp(listed)] != END:
            diagonal = model.in_use[np.uintp(listed)]
            chances = load_tile(model.chances, (first + diagonal) * TILE)
            expected = expected + chances * load_row(plan.values, old + diagonal)
            listed += 1
        q = load_tile(plan.rewards, tile * TILE) + full_row(gamma) * expected
        change = column_max(change, distance(q, load_tile(plan.q, tile * TILE)))
        best = column_max(best, q)
        store(plan.q, tile * TILE, q)
        first, actions = first + model.diagonals, actions + ROWS
        if actions == plan.q.shape[1]:
            store(plan.values, new + MARGIN, best)
            new, best, actions = new + LANES, full_row(NEVER), 0
    return largest(change)


@lean_kernel(forceinline=True)
def _goes_on(change: float, sweeps: int, gamma: float) -> bool:
    # After 100 horizons any first change has shrunk by e⁻¹⁰⁰, so what still moves is rounding.
    return change >= ACCURACY and sweeps * (1 - gamma) < 100


@lean_kernel(forceinline=True)
def replan(model: Model, plan: Plan, gamma: float) -> int:
    """Value iteration from the current Q, in which unvisited pairs keep theirs. Returns the number of sweeps."""
    sweeps, change = 0, np.inf
    while _goes_on(change, sweeps, gamma):
        change = _sweep(model, plan, gamma, sweeps % 2, None)
        sweeps += 1
    if sweeps % 2:
        for block in range(len(plan.q)):
            store(plan.values[0], MARGIN + block * LANES, load_row(plan.values[1], MARGIN + block * LANES))
    return sweeps


@lean_kernel()
def plan_afresh(model: Model, plan: Plan, gamma: float, states: int) -> int:
    """Value iteration from Q = 0, in which an unvisited pair leads to every state alike."""
    for index in range(plan.q.size):
        plan.q.flat[index] = NEVER if plan.rewards.flat[index] == NEVER else 0.0
    for offset in range(0, plan.values.size, LANES):
        store(plan.values, offset, full_row(0.0))
    sweeps, change = 0, np.inf
    while _goes_on(change, sweeps, gamma):
        total = full_row(0.0)
        for block in range(len(plan.q)):
            total = total + load_row(plan.values[sweeps % 2], MARGIN + block * LANES)
        change = _sweep(model, plan, gamma, sweeps % 2, add_up(total) / states)
        sweeps += 1
    return sweeps
