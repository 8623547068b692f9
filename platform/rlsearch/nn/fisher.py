"""The curvature of a policy's KL divergence, which TRPO's trust region is made of."""

import math

import numpy as np

from rlsearch.nn.adam import NO_STEP
from rlsearch.nn.distributions import log_sum_exp
from rlsearch.nn.layout import head_of, log_std_at, new_hidden, weights_of
from rlsearch.nn.matrices import LINEAR, RELU_SLOPE, TANH, TANH_SLOPE, ZERO, dots, product, view
from rlsearch.nn.network import Network, backward, begin_backward, forward
from rlsearch.nn.passes import apply_head
from rlsearch_hosts.jit import inner_kernel, lean_kernel


class Fisher:
    """Multiplies vectors by the policy's Fisher matrix on x[n, inputs], plus `damping`, for as long as θ stands."""

    def __init__(self, net: Network, discrete: bool, x: np.ndarray, damping: float) -> None:
        self._net, self._discrete, self._x, self._damping = net, discrete, np.ascontiguousarray(x), damping
        self._hidden, self._y = new_hidden(net.shape, len(x)), np.empty((len(x), net.shape.outputs), np.float32)
        _prepare(net, self._x, self._hidden, self._y)

    def __call__(self, v: np.ndarray) -> np.ndarray:
        np.multiply(v, self._damping, out=self._net.gradient)
        _add_product(self._net, self._discrete, v, self._x, self._hidden, self._y)
        return self._net.gradient.copy()


@lean_kernel()
def _prepare(net: Network, x: np.ndarray, hidden: np.ndarray, y: np.ndarray) -> None:
    forward(net, net.theta, x, hidden, y)
    begin_backward(net)


@lean_kernel()
def _add_product(net: Network, discrete: bool, v: np.ndarray, x: np.ndarray, hidden: np.ndarray, y: np.ndarray) -> None:
    """Add the mean of Jᵀ M J v to `net.gradient`: J is the outputs' Jacobian, M the distribution's Fisher matrix."""
    outputs = net.shape.outputs
    for start in range(0, len(x), len(net.y)):
        n = min(len(net.y), len(x) - start)
        _directional(net, v, x[start:], hidden[start:], n)
        if discrete:  # M = diag(p) - p pᵀ
            for i in range(n):
                normaliser, mean = log_sum_exp(y, start + i), 0.0
                for o in range(outputs):
                    mean += math.exp(y[start + i, o] - normaliser) * net.dy[i, o]
                for o in range(outputs):
                    net.dy[i, o] = math.exp(y[start + i, o] - normaliser) * (net.dy[i, o] - mean) / len(x)
        else:  # M = 1 / σ² for a mean, and 2 for a log standard deviation
            for o in range(outputs):
                log_std = log_std_at(net.shape, o)
                net.gradient[log_std] += 2 * v[log_std] * n / len(x)
                weight = math.exp(-2.0 * net.theta[log_std]) / len(x)
                for i in range(n):
                    net.dy[i, o] *= weight
        backward(net, x[start:], hidden[start:], net.dy[:n], 1, NO_STEP)  # The damping counts as an earlier row.


@inner_kernel(inlined=False)
def _directional(net: Network, v: np.ndarray, x: np.ndarray, hidden: np.ndarray, n: int) -> None:
    """Write into `net.dy` how fast the outputs change as θ moves along v, for the first n rows of x."""
    shape, below, change_below = net.shape, view(x, 0), ZERO
    slope = TANH_SLOPE if shape.activation == TANH else RELU_SLOPE
    for layer in shape.layers:
        (vw, vb), w = weights_of(layer, v), weights_of(layer, net.theta)[0]
        h, change = view(hidden, layer.column), view(net.deltas, layer.column)
        product(change, vb, below, vw, n, layer.inputs, layer.width, LINEAR, ZERO, NO_STEP)
        product(change, change, change_below, w, n, layer.inputs if layer.column else 0, layer.width, slope, h, NO_STEP)
        below, change_below = h, change
    apply_head(shape, v, below, net.dy[:n])
    dy = view(net.dy, 0)
    dots(dy, dy, change_below, head_of(shape, net.theta), n, shape.layers[-1].width, shape.outputs)
