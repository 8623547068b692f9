"""The manual's tables give every parameter, with its true default."""

import re

import pytest
import yaml

from rlsearch import catalog
from rlsearch_hosts.ur5.simulator import SimulatorParameters
from tests.conftest import ROOT


def rows(page, cells):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    found = [line.split("|")[1:-1] for line in re.findall(r"^\| `\w+` \|.*", text, re.MULTILINE)]
    return [[cell.strip() for cell in row] for row in found if len(row) == cells]


def value(text):
    return yaml.safe_load(text.replace("1e-", "1.0e-"))


@pytest.mark.parametrize(("column", "name"), list(enumerate(["ppo", "trpo", "sac", "td3", "dqn"], 1)))
def test_a_learners_defaults(column, name):
    shown = {row[0].strip("`"): value(row[column]) for row in rows("algorithms", 7) if row[column]}
    assert shown == catalog.algorithm(name, str).params().model_dump(mode="json")


def test_the_simulators_defaults():
    shown = {row[0].strip("`"): row[1] for row in rows("simulator", 3)}
    for name, default in SimulatorParameters().model_dump(mode="json").items():
        assert value(shown[name]) == default, name
