"""A network that works on a whole minibatch at once, with its Adam and a target copy, as off-policy learners need."""

from typing import NamedTuple

import numpy as np

from rlsearch.nn.adam import NO_STEP, TORCH_EPSILON, Adam, clipping, descend, new_adam, next_step
from rlsearch.nn.initial import Layers
from rlsearch.nn.layout import new_theta, weights_of
from rlsearch.nn.matrices import Matrix, dot, dots, view
from rlsearch.nn.network import Network, backward, begin_backward, forward, new_network, propagate
from rlsearch.nn.vectors import LANES, address_of, fma, load, store
from rlsearch_hosts.jit import inner_kernel, lean_kernel

CHUNK = 64
"""Rows that go backward together, so that they stay in the CPU's cache."""


class Trainable(NamedTuple):
    net: Network
    adam: Adam
    target: np.ndarray  # another θ


def new_trainable(layers: Layers, activation: str, minibatch_size: int) -> Trainable:
    net = new_network(layers, activation, minibatch_size)
    target = new_theta(net.shape)
    target[:] = net.theta
    return Trainable(net, new_adam(net.theta, TORCH_EPSILON, corrected=True), target)


@lean_kernel(inline="always")
def outputs(model: Trainable, x: np.ndarray) -> np.ndarray:
    """For x[n, inputs or more]. They last until the model's next outputs."""
    forward(model.net, model.net.theta, x, model.net.hidden, model.net.y[: len(x)])
    return model.net.y


@lean_kernel(inline="always")
def target_outputs(model: Trainable, x: np.ndarray) -> np.ndarray:
    """The same of the target network."""
    forward(model.net, model.target, x, model.net.hidden, model.net.y[: len(x)])
    return model.net.y


@inner_kernel(inlined=False)
def take_step(model: Trainable, x: np.ndarray, step_size: float, max_norm: float) -> None:
    """After `outputs` for x, take Adam's step on the loss whose derivative is in `net.dy`."""
    net, clips = model.net, max_norm < np.inf
    step = next_step(model.adam, net.theta, net.gradient, step_size)
    begin_backward(net)
    for i in range(0, len(x), CHUNK):
        backward(net, x[i:], net.hidden[i:], net.dy[i : i + CHUNK], i, NO_STEP if clips or i + CHUNK < len(x) else step)
    if clips:
        descend(step, net.gradient, clipping(dot(net.gradient, net.gradient), max_norm))


@inner_kernel(inlined=False)
def input_slopes(net: Network, slopes: np.ndarray, adds: bool) -> None:
    """After `outputs`, write or add to slopes[n, m] the derivatives of the loss in `net.dy` by the last m inputs."""
    layer, first = net.shape.layers[0], net.shape.inputs - slopes.shape[1]
    for i in range(0 if adds else len(slopes)):
        for j in range(slopes.shape[1]):
            slopes[i, j] = 0.0
    w = weights_of(layer, net.theta)[0]
    begin_backward(net)
    for i in range(0, len(slopes), CHUNK):
        propagate(net, net.hidden[i:], net.dy[i : i + CHUNK])
        rows = Matrix(w.address + 4 * first * w.row, w.row, w.column)
        part = view(slopes[i:], 0)
        dots(part, part, view(net.deltas, 0), rows, min(CHUNK, len(slopes) - i), layer.width, slopes.shape[1])


@inner_kernel()
def follow(model: Trainable, tau: float) -> None:
    """Move the target a share τ of the way to θ."""
    theta, target = address_of(model.net.theta), address_of(model.target)
    for i in range(0, len(model.target), LANES):
        store(target, i, 0, fma(tau, load(theta, i), (1 - tau) * load(target, i)))
