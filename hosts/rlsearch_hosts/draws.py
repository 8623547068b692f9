"""Random draws inside kernels, by SplitMix64.

A NumPy generator costs more to hand to a kernel than a whole episode costs to simulate, so it only seeds these.
"""

import math

import numpy as np

from rlsearch_hosts.jit import lean_kernel


def new_stream(generator: np.random.Generator) -> np.ndarray:
    """The state of a stream, which each draw advances in place."""
    return generator.integers(2**64, size=1, dtype=np.uint64)


@lean_kernel()
def uniform(stream: np.ndarray, low: float, high: float) -> float:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return low + (high - low) * ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@lean_kernel()
def normal_pair(stream: np.ndarray, deviation: float) -> tuple[float, float]:
    """Two independent Gaussians, by Marsaglia's polar method."""
    while deviation:
        u, v = uniform(stream, -1.0, 1.0), uniform(stream, -1.0, 1.0)
        square = u * u + v * v
        if 0 < square < 1:
            scale = deviation * math.sqrt(-2 * math.log(square) / square)
            return scale * u, scale * v
    return 0.0, 0.0


@lean_kernel()
def shuffle(stream: np.ndarray, order: np.ndarray) -> None:
    """Fill `order` with a random permutation of its indices."""
    for i in range(len(order)):
        j = min(int(uniform(stream, 0.0, i + 1.0)), i)
        order[i] = order[j]
        order[j] = i
