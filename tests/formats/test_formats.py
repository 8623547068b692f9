"""A study of every released format still opens, whole. The folders here are never made again.

Each holds a study with good, diverged, confirming and excluded runs, and the tables that it exported when it was made.
"""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rlsearch
from rlsearch.cli import app
from rlsearch.study.schema import FORMAT
from tests.inline import search_inline

HERE = Path(__file__).parent
ACTIONS = {1: [0.323295921, 0.023109175]}


@pytest.fixture(params=range(1, FORMAT + 1))
def version(request):
    return request.param


@pytest.fixture
def study(version, tmp_path):
    return shutil.copytree(HERE / str(version) / "study", tmp_path / "study")


@pytest.mark.parametrize("table", ["runs", "curves", "episodes"])
def test_its_tables_are_as_they_were(version, study, table):
    then = pd.read_csv(HERE / str(version) / f"{table}.csv")
    now = pd.read_csv(io.StringIO(CliRunner().invoke(app, ["export", str(study), "--table", table]).stdout))
    pd.testing.assert_frame_equal(now[then.columns], then, check_exact=True)


def test_its_policy_acts_as_it_did(version, study):
    policy = rlsearch.load_policy(study, "c001", 0)
    assert policy(np.linspace(-1, 1, 8, dtype=np.float32)) == pytest.approx(ACTIONS[version], abs=1e-6)


def test_it_gets_a_report(version, study):
    runs = pd.read_csv(HERE / str(version) / "runs.csv")
    ranking = rlsearch.report(study)
    assert ranking["mean"].iloc[0] == pytest.approx(runs.query("stage == 'confirm'")["score"].mean())
    assert "an example" in (study / "report.html").read_text()


def test_its_search_file_extends_it(study):
    made = search_inline(study / "study.yaml", study, seeds=4)
    searched = sorted((key.config, key.seed) for key in made if key.stage == "search")
    assert searched == [("c000", 3), ("c001", 3), ("reckless", 3)]
