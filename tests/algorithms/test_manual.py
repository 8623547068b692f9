"""The manual's tables give every parameter, with its true default."""

import re

import pytest
import yaml

from rlsearch.algorithms.ppo import PPO
from rlsearch.algorithms.trpo import TRPO
from rlsearch_hosts.ur5.simulator import SimulatorParameters
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("page", "model"), [("algorithms", PPO.params), ("algorithms", TRPO.params), ("simulator", SimulatorParameters)]
)
def test_defaults(page, model):
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \| [^|]+ \|$", (ROOT / "docs" / f"{page}.md").read_text(), re.MULTILINE)
    for name, default in model().model_dump(mode="json").items():
        shown = [yaml.safe_load(text.replace("1e-", "1.0e-")) for listed, text in rows if listed == name]
        assert default in shown, name
