"""The passes through a network, where nearly all the arithmetic is.

Each is compiled once. Other kernels reach them through `network.py`, which calls them by their addresses.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import typeof, types

from rlsearch.nn.adam import NO_STEP, Step, descend
from rlsearch.nn.layout import Shape, head_of, new_shape, transposed_of, weights_of
from rlsearch.nn.matrices import (
    LINEAR,
    RELU,
    RELU_SLOPE,
    TANH,
    TANH_SLOPE,
    ZERO,
    Matrix,
    dots,
    flipped,
    product,
    sum_rows,
    transpose,
    view,
)
from rlsearch.nn.vectors import address_of
from rlsearch_hosts.indirect import address, addressable_kernel
from rlsearch_hosts.jit import inner_kernel


class Passes(NamedTuple):
    forward: int
    transpose: int
    propagate: int
    accumulate: int


@cache
def addresses() -> Passes:
    shape, vector, rows = typeof(new_shape([1, 1, 1], TANH)), types.float32[::1], types.float32[:, ::1]
    return Passes(
        address(_forward, shape, vector, rows, rows, rows),
        address(_transpose, shape, vector, vector),
        address(_propagate, shape, vector, vector, rows, rows, rows),
        address(_accumulate, shape, vector, rows, rows, rows, rows, types.intp, typeof(NO_STEP)),
    )


@inner_kernel()
def apply_head(shape: Shape, theta: np.ndarray, h: Matrix, y: np.ndarray) -> None:
    biases = Matrix(address_of(theta) + 4 * shape.biases, 0, 1)
    dots(view(y, 0), biases, h, head_of(shape, theta), len(y), shape.layers[-1].width, shape.outputs)


@addressable_kernel()
def _forward(shape: Shape, theta: np.ndarray, x: np.ndarray, hidden: np.ndarray, y: np.ndarray) -> None:
    below, activation = view(x, 0), TANH if shape.activation == TANH else RELU
    for layer in shape.layers:
        w, b = weights_of(layer, theta)
        h = view(hidden, layer.column)
        product(h, b, below, w, len(y), layer.inputs, layer.width, activation, ZERO, NO_STEP)
        below = h
    apply_head(shape, theta, below, y)


@addressable_kernel()
def _transpose(shape: Shape, theta: np.ndarray, transposed: np.ndarray) -> None:
    for layer in shape.layers[1:]:
        transpose(transposed_of(layer, transposed), weights_of(layer, theta)[0], layer.inputs, layer.units)


@addressable_kernel()
def _propagate(
    shape: Shape, theta: np.ndarray, transposed: np.ndarray, hidden: np.ndarray, dy: np.ndarray, deltas: np.ndarray
) -> None:
    """From dy[n, outputs], write the derivatives with respect to each layer's sums."""
    above, w, units = view(dy, 0), head_of(shape, theta), shape.outputs
    slope = TANH_SLOPE if shape.activation == TANH else RELU_SLOPE
    for number in range(len(shape.layers) - 1, -1, -1):
        layer = shape.layers[number]
        delta = view(deltas, layer.column)
        product(delta, ZERO, above, w, len(dy), units, layer.width, slope, view(hidden, layer.column), NO_STEP)
        above, w, units = delta, transposed_of(layer, transposed), layer.units


@addressable_kernel()
def _accumulate(
    shape: Shape,
    gradient: np.ndarray,
    x: np.ndarray,
    hidden: np.ndarray,
    dy: np.ndarray,
    deltas: np.ndarray,
    earlier_rows: int,
    step: Step,
) -> None:
    """Add what follows from dy[n, outputs] and its `deltas` to the gradient of the `earlier_rows`, if there are any."""
    n, below = len(dy), view(x, 0)
    for layer in shape.layers:
        dw, db = weights_of(layer, gradient)
        delta = view(deltas, layer.column)
        product(
            dw, dw if earlier_rows else ZERO, flipped(below), delta, layer.inputs, n, layer.width, LINEAR, ZERO, step
        )
        sum_rows(db, db if earlier_rows else ZERO, delta, n, layer.width, step)
        below = view(hidden, layer.column)
    dw, width = head_of(shape, gradient), shape.layers[-1].width
    product(dw, dw if earlier_rows else ZERO, flipped(view(dy, 0)), below, shape.outputs, n, width, LINEAR, ZERO, step)
    for o in range(shape.outputs):
        summed = np.float32(0)
        for i in range(n):
            summed += dy[i, o]
        gradient[shape.biases + o] += summed
    if step.theta:
        descend(step, gradient[shape.biases :], 1.0)
