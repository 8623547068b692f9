"""From a pair's Dirichlet prior and counts to the row that an agent plans on (equations 1 and 4)."""

import math

import numpy as np

from rlsearch_hosts.jit import lean_kernel

NEGLIGIBLE = 69.0
"""Weights under e⁻⁶⁹, about 1e-30, become 0. That changes no sum, keeps rows sparse, and avoids slow denormals."""


@lean_kernel()
def dirichlet_mean(prior: np.ndarray, counts: np.ndarray, row: np.ndarray) -> None:
    for state in range(len(row)):
        row[state] = prior[state] + counts[state]
    _normalise(row)


@lean_kernel()
def dirichlet_draw(prior: np.ndarray, counts: np.ndarray, row: np.ndarray, rng: np.random.Generator) -> None:
    """Needs a count of at least 1 somewhere, which sets the scale of what is negligible."""
    for state in range(len(row)):
        alpha = prior[state] + counts[state]
        if alpha >= 1:
            row[state] = rng.standard_gamma(alpha)
        else:
            # Gamma(α) is Gamma(α + 1) U^(1/α). For a tiny α the second factor is nearly always negligible.
            exponent = rng.standard_exponential()
            row[state] = 0.0
            if exponent < NEGLIGIBLE * alpha:
                row[state] = rng.standard_gamma(alpha + 1) * math.exp(-exponent / alpha)
    _normalise(row)


@lean_kernel()
def _normalise(row: np.ndarray) -> None:
    total = 0.0
    for weight in row:
        total += weight
    for state in range(len(row)):
        row[state] /= total
