"""GAE, the filter, Adam and the initial weights, against values worked out apart from them."""

import numpy as np
import pytest

from rlsearch.algorithms.onpolicy.advantages import gae
from rlsearch.nn.adam import descend, new_adam, next_step
from rlsearch.nn.filter import absorb, baselines_filter, normalise
from rlsearch.nn.initial import initial_layers
from rlsearch_hosts.jit import lean_kernel
from tests.algorithms.oracle import PlainAdam


@pytest.mark.parametrize(
    ("gamma", "lam", "advantages"),
    [
        (0.5, 0.5, [1, 0, 2.5, 6]),  # the one-step errors are 1, 0, 1 and 6
        (0.5, 0.0, [1, 0, 1, 6]),
        (1.0, 1.0, [2, 0, 16, 12]),  # the rewards to come, and the last value, less the value
    ],
)
def test_gae(gamma, lam, advantages):
    rewards, ended = np.array([1.0, 2, 3, 6]), np.array([0, 2, 0, 0], np.uint8)
    values = np.array([1, 2, 5, 6, 12], np.float32)
    standardised, targets = gae(rewards, ended, values, gamma, lam, True)
    assert targets == pytest.approx(advantages + values[:4])
    assert standardised == pytest.approx((advantages - np.mean(advantages)) / np.std(advantages))


def test_equal_advantages_are_standardised_to_zero():
    standardised, _ = gae(np.ones(3), np.ones(3, np.uint8), np.zeros(4, np.float32), 0.9, 0.9, True)
    assert not standardised.any()


def test_filter():
    f, x = baselines_filter(2), np.empty((2, 2), np.float32)
    normalise(f, np.array([[3, -7], [0, 1]], np.float32), x)
    assert x.tolist() == [[3, -5], [0, 1]]
    absorb(f, np.array([[1, 0], [3, 0]], np.float32))
    absorb(f, np.array([[8, 0]], np.float32))
    mean = 12 / 3.01
    std = np.sqrt(74.01 / 3.01 - mean**2)
    normalise(f, np.array([[1, 0.2], [100, -1]], np.float32), x)
    np.testing.assert_allclose(x, [[(1 - mean) / std, 0.2 / 0.1], [5, -5]], rtol=1e-6)


@lean_kernel()
def take_step(adam, theta, gradient, step_size):
    descend(next_step(adam, theta, gradient, step_size), gradient, 1.0)


def test_adams_first_step_adds_epsilon_to_the_uncorrected_root():
    theta, gradient = np.zeros(32, np.float32), np.full(32, 1e-3, np.float32)
    adam = new_adam(theta, 1e-5)
    take_step(adam, theta, gradient, 0.5)
    assert theta == pytest.approx(-0.5 * 3.16228e-5 / (3.16228e-5 + 1e-5), rel=1e-5)


def test_adam_over_many_steps_and_scales():
    generator, scales = np.random.default_rng(0), np.r_[0, np.logspace(-12, 12, 63)]
    theta, expected = np.zeros(64, np.float32), np.zeros(64)
    ours, plain = new_adam(theta, 1e-8), PlainAdam(1e-8)
    for gradient in (scales * generator.normal(1, 1, (300, 64))).astype(np.float32):
        expected += plain.step(gradient.astype(float), 0.01)
        take_step(ours, theta, gradient, 0.01)
    np.testing.assert_allclose(theta, expected, rtol=1e-5)


def test_initial_weights():
    (w0, b0), (w1, b1) = initial_layers([5, 9, 2], "normc", np.random.default_rng(0), 0.01)
    assert np.linalg.norm(w0, axis=0) == pytest.approx([1] * 9)
    assert np.linalg.norm(w1, axis=0) == pytest.approx([0.01] * 2)
    assert not np.r_[b0, b1].any()


def test_orthogonal_and_uniform_weights():
    (w0, _), (w1, _) = initial_layers([5, 9, 2], "orthogonal", np.random.default_rng(0), 0.01)
    np.testing.assert_allclose(w0 @ w0.T, 2 * np.eye(5), atol=1e-12)
    np.testing.assert_allclose(w1.T @ w1, 1e-4 * np.eye(2), atol=1e-12)
    for array in initial_layers([100, 900, 2], "uniform", np.random.default_rng(0))[0]:
        assert (array.min(), array.max()) == pytest.approx((-0.1, 0.1), abs=1e-3)
