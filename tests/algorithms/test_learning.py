"""Both algorithms really learn."""

import gymnasium
import pytest

from rlsearch.algorithms.ppo import PPO
from rlsearch.algorithms.trpo import TRPO
from rlsearch_hosts.ur5.simulator import UR5Reacher2D
from tests.algorithms.probes import MatchTheCue, NameTheCue, PayNowGainLater, StayOrCashIn, train

pytestmark = pytest.mark.parametrize("algorithm", [PPO, TRPO], ids=["ppo", "trpo"])


def score(algorithm, env, steps, **params):
    return train(algorithm, env, steps, **{"step_size": 0.003, **params}).scores["eval_return"]


def test_continuous_actions(algorithm):
    assert score(algorithm, MatchTheCue(), 8000) > -0.05  # ignoring the cue gives -0.25 at best


def test_discrete_actions_and_nested_observations(algorithm):
    assert score(algorithm, NameTheCue(), 2000) == 1


@pytest.mark.parametrize(("gamma", "expected"), [(1.0, 2), (0.1, 0)])
def test_discounting(algorithm, gamma, expected):
    assert score(algorithm, PayNowGainLater(), 2000, gamma=gamma, lam=1.0) == expected


@pytest.mark.parametrize(("bootstrap", "expected"), [(False, 2), (True, 1)])
def test_a_time_limit_is_terminal_unless_bootstrapped(algorithm, bootstrap, expected):
    assert score(algorithm, StayOrCashIn(), 5000, step_size=0.01, bootstrap_time_limit=bootstrap) == expected


def test_cartpole(algorithm):
    network = {"hidden_layers": 2, "hidden_size": 64, "batch_size": 1024, "step_size": 0.001}
    assert score(algorithm, gymnasium.make("CartPole-v1"), 40_000, **network) >= 475  # its own threshold


def test_the_simulated_arm(algorithm):
    """With the network, batch and discounting of the paper's TRPO c2 and PPO c5, which are the same."""
    own = {"step_size": 0.0028, "minibatch_size": 32} if algorithm is PPO else {"step_size": 0.00475, "max_kl": 0.01909}
    own["bootstrap_time_limit"] = False
    run = train(algorithm, UR5Reacher2D(), 150_000, hidden_size=128, batch_size=2048, gamma=0.99924, lam=0.99003, **own)
    assert run.episodes.values[:20].mean() < 0
    assert run.episodes.values[-50:].mean() > 150  # where the real arm's curves end, or above
