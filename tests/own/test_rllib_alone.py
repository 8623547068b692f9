"""RLlib outside a search, in a module of its own since no Ray may be running."""

from pathlib import Path

import gymnasium
import pytest
import ray

from rlsearch.algorithms.rllib import training
from rlsearch.algorithms.rllib.parameters import PPOParameters
from rlsearch.errors import SearchError
from rlsearch.run import Run


def test_rllib_gets_our_ray_and_never_starts_its_own(monkeypatch):
    """Ours is the one with a borrowed home, which keeps it from probing. No Ray is really started here."""
    homes = []

    def init(**options):
        homes.append(Path.home().joinpath("ray_bootstrap_config.yaml").read_text())
        assert options["_node_ip_address"] == "127.0.0.1"
        raise InterruptedError("far enough")

    assert not ray.is_initialized()
    monkeypatch.setattr(ray, "init", init)
    with pytest.raises(SearchError, match="far enough"):
        training.train("PPO", PPOParameters(), gymnasium.make("CartPole-v1"), Run(1, 0))
    assert homes == ["provider: {type: local}\n"]
