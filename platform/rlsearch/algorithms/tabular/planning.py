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
SETTLED = 1e-7
"""A hundredth of the noise that breaks a measured policy's ties."""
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
    """Two tables. A sweep reads one side, here and in `values`, and writes the other."""
    values: np.ndarray
    """(2, MARGIN + states + padding): each state's best Q."""
    side: np.ndarray
    """(1,): the side that was written last."""


def new_model(states: int, actions: int) -> Model:
    unvisited = _table(states, actions, 1.0, 0.0)
    diagonals = states + MARGIN + 1
    size = unvisited.size // TILE * diagonals
    return Model(_zeros(size * TILE), np.zeros(size, np.int64), np.full(size, END), unvisited.copy(), diagonals)


def new_plan(states: int, actions: int, first_value: float) -> Plan:
    table = _table(states, actions, first_value, NEVER)
    tables = _zeros(3, *table.shape)
    tables[:] = table
    values = np.zeros((2, (len(table) + 2) * LANES))
    values[0, MARGIN : MARGIN + states] = first_value
    return Plan(tables[0], tables[1:], values, np.zeros(1, np.int64))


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
def q_of(plan: Plan, state: int, action: int) -> float:
    block, row, lane = at(state, action)
    return plan.q[np.uintp(plan.side[0]), block, row, lane]


@lean_kernel(forceinline=True)
def _sweep(model: Model, plan: Plan, gamma: float, side: int, unknown: float) -> bool:
    """Q ← R + γ (P · V) for every pair, from `side` to the other. Returns whether any moved by ACCURACY.

    The order of the arithmetic is the equation's, for rounding decides between Qs that would otherwise tie.
    `unknown` is the value of where an unvisited pair leads.
    """
    size, width = plan.rewards.size, plan.values.shape[1]
    old, new, written = side * width, (1 - side) * width, (1 - side) * size
    change, first, tile = full_row(0.0), 0, 0
    for block in range(MARGIN, MARGIN + len(plan.rewards) * LANES, LANES):
        best = full_row(NEVER)
        for _ in range(0, plan.rewards.shape[1], ROWS):
            expected = load_tile(model.unvisited, tile) * full_row(unknown) if unknown else full_tile(0.0)
            listed = first
            while model.in_use[np.uintp(listed)] != END:
                diagonal = model.in_use[np.uintp(listed)]
                chances = load_tile(model.chances, (first + diagonal) * TILE)
                expected = expected + chances * load_row(plan.values, old + diagonal)
                listed += 1
            q = load_tile(plan.rewards, tile) + full_row(gamma) * expected
            store(plan.q, written + tile, q)
            best = column_max(best, q)
            first, tile = first + model.diagonals, tile + TILE
        store(plan.values, new + block, best)
        change = column_max(change, distance(best, load_row(plan.values, old + block)))
    # A state's best Q moves no further than its Qs do, so they need a look only once no best one has moved.
    if largest(change) < ACCURACY:
        for tile in range(0, size, TILE):
            change = column_max(change, distance(load_tile(plan.q, tile), load_tile(plan.q, size + tile)))
    return largest(change) >= ACCURACY


@lean_kernel(forceinline=True)
def _only_rounding_moves(sweeps: int, gamma: float) -> bool:
    """After 100 horizons any first change has shrunk by e⁻¹⁰⁰."""
    return sweeps * (1 - gamma) >= 100


@lean_kernel(forceinline=True)
def replan(model: Model, plan: Plan, gamma: float) -> int:
    """Value iteration from the current Q, in which unvisited pairs keep theirs. Returns the number of sweeps."""
    sweeps, side, moved = 0, plan.side[0], True
    while moved and not _only_rounding_moves(sweeps, gamma):
        moved = _sweep(model, plan, gamma, side, 0.0)
        sweeps, side = sweeps + 1, 1 - side
    plan.side[0] = side
    return sweeps


@lean_kernel()
def plan_afresh(model: Model, plan: Plan, gamma: float, states: int) -> int:
    """Value iteration from Q = 0, in which an unvisited pair leads to every state alike. Returns the sweeps made.

    It is for a policy, so it leaves out the last sweeps if they would only raise every Q alike.
    """
    unvisited = False
    for index in range(plan.rewards.size):
        plan.q.flat[index] = NEVER if plan.rewards.flat[index] == NEVER else 0.0
        unvisited |= model.unvisited.flat[index] > 0
    for offset in range(0, plan.values.size, LANES):
        store(plan.values, offset, full_row(0.0))
    sweeps, moved = 0, True
    while moved and not _only_rounding_moves(sweeps, gamma):
        unknown = _total(plan, sweeps % 2) / states if unvisited else 0.0
        moved = _sweep(model, plan, gamma, sweeps % 2, unknown)
        sweeps += 1
        # All later sweeps together change a gap between two Qs by at most γ / (1 - γ) of this spread.
        if sweeps % 4 == 0 and gamma * _spread_of_changes(plan, states) < SETTLED * (1 - gamma):
            break
    plan.side[0] = sweeps % 2
    return sweeps


@lean_kernel(forceinline=True)
def _total(plan: Plan, side: int) -> float:
    total = full_row(0.0)
    for block in range(len(plan.rewards)):
        total = total + load_row(plan.values[side], MARGIN + block * LANES)
    return add_up(total)


@lean_kernel(forceinline=True)
def _spread_of_changes(plan: Plan, states: int) -> float:
    low, high = np.inf, -np.inf
    for place in range(np.uintp(MARGIN), np.uintp(MARGIN + states)):
        change = plan.values[0, place] - plan.values[1, place]
        low, high = min(low, change), max(high, change)
    return high - low
