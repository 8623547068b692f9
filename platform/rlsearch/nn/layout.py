"""Where a network's parameters lie.

They are one flat float32 vector θ, so that Adam and conjugate gradients are single passes:

    each hidden layer   (width / LANES, inputs + 1, LANES)   strips of the weights, with the biases as the last row
    the head's weights  (outputs, the last layer's width)
    the head's biases   (outputs,)
    log_std             (outputs,)   used by a Gaussian policy only

A layer's `width` is its size rounded up to whole vectors. Its `units`, the next layer's inputs, are rounded up to 8.
The extra units have zero weights in and out, hence zero gradients, and stay so.
"""

from typing import Any, NamedTuple

import numpy as np

from rlsearch.nn.initial import Layers
from rlsearch.nn.matrices import Matrix
from rlsearch.nn.vectors import LANES, address_of, aligned_zeros, padded
from rlsearch_hosts.jit import inner_kernel

# A layer's `start` is its place in θ, `transposed` among the transposed weights, and `column` among the activations.
LAYER = np.dtype([(name, np.intp) for name in ("size", "inputs", "units", "width", "start", "transposed", "column")])


class Shape(NamedTuple):
    inputs: int
    outputs: int
    activation: int  # TANH or RELU
    layers: np.ndarray  # a LAYER for each hidden layer
    biases: int  # where the head's biases start in θ


def new_shape(sizes: list[int], activation: int) -> Shape:
    """`sizes` runs from the inputs to the outputs."""
    layers, inputs, start, transposed, column, width_below = [], sizes[0], 0, 0, 0, 0
    for size in sizes[1:-1]:
        units, width = padded(size, 8), padded(size)
        layers.append((size, inputs, units, width, start, transposed, column))
        start, transposed, column = start + (inputs + 1) * width, transposed + (units + 1) * width_below, column + width
        inputs, width_below = units, width
    return Shape(sizes[0], sizes[-1], activation, np.array(layers, LAYER), start + sizes[-1] * width_below)


def new_theta(shape: Shape) -> np.ndarray:
    return aligned_zeros(1, padded(shape.biases + 2 * shape.outputs))[0]


def new_transposed(shape: Shape) -> np.ndarray:
    return aligned_zeros(1, ((shape.layers["units"][1:] + 1) * shape.layers["width"][:-1]).sum())[0]


def new_hidden(shape: Shape, rows: int) -> np.ndarray:
    """Room for the layers' activations, side by side."""
    # Rows a power of two apart would compete for the same few places in the cache.
    return aligned_zeros(rows, shape.layers["width"].sum() + LANES)


def write_layers(shape: Shape, theta: np.ndarray, layers: Layers) -> None:
    for (w, b), (plain_w, plain_b) in zip(_views(shape, theta), layers, strict=True):
        spread = np.zeros((len(w), b.size), np.float32)
        spread[: len(plain_w), : len(plain_b)] = plain_w
        w[:], b.flat[: len(plain_b)] = spread.reshape(w.shape), plain_b


def plain_layers(shape: Shape, theta: np.ndarray) -> Layers:
    """A copy of the layers in `theta`, or in a gradient, without the padding."""
    sizes = [shape.inputs, *shape.layers["size"], shape.outputs]
    return [
        (w.reshape(len(w), -1)[: sizes[i], : sizes[i + 1]].copy(), b.flatten()[: sizes[i + 1]])
        for i, (w, b) in enumerate(_views(shape, theta))
    ]


def log_std_of(shape: Shape, theta: np.ndarray) -> np.ndarray:
    """A view of the log standard deviations in `theta`, or in a gradient."""
    return theta[shape.biases + shape.outputs :][: shape.outputs]


def _views(shape: Shape, theta: np.ndarray) -> Layers:
    """Weights (inputs, strips, LANES) and biases (strips, LANES) of each layer; then the head's, as plain layers."""
    views = []
    for inputs, width in shape.layers[["inputs", "width"]].tolist():
        layer, theta = np.split(theta, [(inputs + 1) * width])
        rows = layer.reshape(-1, inputs + 1, LANES).swapaxes(0, 1)
        views.append((rows[:-1], rows[-1]))
    head, theta = np.split(theta, [shape.outputs * width])
    return [*views, (head.reshape(shape.outputs, width).T, theta[: shape.outputs])]


@inner_kernel()
def weights_of(layer: Any, theta: np.ndarray) -> tuple[Matrix, Matrix]:
    """A hidden layer's weights, and its biases repeated in every row."""
    address = address_of(theta) + 4 * layer.start
    return Matrix(address, LANES, layer.inputs + 1), Matrix(address + 4 * layer.inputs * LANES, 0, layer.inputs + 1)


@inner_kernel()
def transposed_of(layer: Any, transposed: np.ndarray) -> Matrix:
    return Matrix(address_of(transposed) + 4 * layer.transposed, LANES, layer.units + 1)


@inner_kernel()
def head_of(shape: Shape, theta: np.ndarray) -> Matrix:
    width = shape.layers[-1].width
    return Matrix(address_of(theta) + 4 * (shape.biases - shape.outputs * width), width, 1)


@inner_kernel()
def log_std_at(shape: Shape, output: int) -> int:
    """The index in θ of one log standard deviation."""
    return shape.biases + shape.outputs + output
