import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ray import tune
from scipy import stats

from rlsearch import by, grid, horizon, pow2
from rlsearch.planning.experiment import prepare
from rlsearch.spec import searchfile
from tests.search.toy import toy


def drawn(search):
    return pd.DataFrame.from_dict(prepare(search, Path.cwd()).algorithms[""].searcher.known(), orient="index")


def test_scales_follow_their_laws():
    params = {"g": horizon(10, 1000), "n": pow2(6, 64), "s": tune.loguniform(1e-5, 1e-2), "i": {"randint": [1, 4]}}
    table = drawn(toy(params=params, samples=600))
    assert stats.kstest(1 / (1 - table["g"]), stats.loguniform(10, 1000).cdf).pvalue > 0.001
    assert stats.kstest(table["s"], stats.loguniform(1e-5, 1e-2).cdf).pvalue > 0.001
    assert set(table["n"]) == {8, 16, 32, 64}
    assert stats.chisquare(table["n"].value_counts()).pvalue > 0.001
    assert set(table["i"]) == {1, 2, 3}
    assert abs(stats.spearmanr(table["g"], table["s"]).statistic) < 0.15


@pytest.mark.parametrize(
    ("domain", "holds"),
    [
        (tune.quniform(0.2, 1.0, 0.2), lambda x: np.allclose(x / 0.2, (x / 0.2).round())),
        (tune.qrandint(0, 20, 5), lambda x: set(x) == {0, 5, 10, 15, 20}),
        (tune.lograndint(1, 100), lambda x: x.median() < 20 and x.dtype == int),
        (tune.randn(5, 0.1), lambda x: abs(x.mean() - 5) < 0.05),
        (tune.choice([[64, 64], [32]]), lambda x: {tuple(v) for v in x} == {(64, 64), (32,)}),
    ],
)
def test_a_tune_users_space_carries_over(domain, holds):
    assert holds(drawn(toy(params={"v": domain, "apart": tune.uniform(0, 1)}, samples=100))["v"])


def test_a_draw_depends_on_neither_the_budget_nor_the_other_parameters():
    few = drawn(toy(params={"a": tune.uniform(0, 1)}, samples=3))
    many = drawn(toy(params={"b": tune.uniform(0, 1), "a": {"uniform": [0, 1]}}, samples=9))
    assert list(few["a"]) == list(many["a"][:3])
    assert not set(many["a"]) & set(many["b"])
    assert not set(few["a"]) & set(drawn(toy(params={"a": tune.uniform(0, 1)}, samples=3, seed=1))["a"])


def test_dependent_parameters_in_any_order():
    params = {"mini": pow2(8, "batch"), "width": by("depth", {1: 2048, "else": pow2(8, 16)})}
    table = drawn(toy(params={**params, "batch": pow2(8, 64), "depth": tune.randint(1, 3)}, samples=100))
    assert (table["mini"] <= table["batch"]).all()
    assert table["mini"].max() == 64
    assert table.groupby("depth")["width"].agg(set).to_dict() == {1: {2048}, 2: {8, 16}}


def test_sample_from_is_seeded_and_sees_other_values():
    params = {
        "c": tune.sample_from(lambda spec: spec.config.b * 2),
        "b": tune.sample_from(lambda config: config["a"] + np.random.uniform() + random.random()),
        "a": tune.randint(10, 20),
    }
    table = drawn(toy(params=params, samples=5))
    assert table.equals(drawn(toy(params=params, samples=5)))
    assert (table["c"] == 2 * table["b"]).all()
    assert (table["b"] - table["a"]).between(0, 2).all()
    assert table["b"].nunique() == 5


def test_named_configs_come_first_and_draws_cross_grids():
    params = {"m": grid([1, 5]), "x": tune.uniform(0, 1), "net": {"act": "tanh"}}
    table = drawn(toy(params=params, configs=[{"name": "mine", "m": 2}], samples=2))
    assert list(table.index) == ["mine", "c000,m=1", "c000,m=5", "c001,m=1", "c001,m=5"]
    assert list(table["net.act"]) == ["tanh"] * 5
    assert table["x"].iloc[1] == table["x"].iloc[2] != table["x"].iloc[3]


@pytest.mark.parametrize("name", searchfile.shipped())
def test_every_shipped_search_loads(name):
    file = searchfile.find(name)
    search = searchfile.load(file)
    if search.confirm and search.confirm.host == "ur5":  # The arm's address is for its user to give.
        search = search.changed(confirm=None)
    assert prepare(search, file.parent).budget["search"] >= 10


@pytest.mark.parametrize("algorithm", ["ppo", "trpo"])
def test_the_shipped_ranges_hold_the_papers_draws(algorithm, reference_data):
    theirs = pd.read_csv(reference_data / "ur5" / "random-search.csv").query("algorithm == @algorithm").dropna(axis=1)
    ours = drawn(searchfile.load(searchfile.find(algorithm)).changed(samples=1500))
    assert len(theirs.columns[1:]) == 7
    for name in theirs.columns[1:]:
        assert theirs[name].between(ours[name].min() * 0.99, ours[name].max() * 1.01).all(), name


@pytest.mark.parametrize(("table", "algorithm"), [("table3", "trpo"), ("table4", "ppo")])
def test_tables_3_and_4_are_the_papers(table, algorithm, reference_data):
    theirs = pd.read_csv(reference_data / "ur5" / "random-search.csv", index_col="name")
    theirs = theirs[(theirs["algorithm"] == algorithm) & theirs.index.notna()].dropna(axis=1).iloc[:, 2:]
    ours = drawn(searchfile.load(searchfile.find(table)))
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs)
    assert len(theirs) == len(ours) == 5


def test_a_case_in_quotes_is_that_of_its_value():
    """As in a search written as JSON, and in the `study.yaml` of format 1."""

    def search(one, yes):
        cases = {"a": {"by": "n", "cases": {one: {"uniform": [0, 1]}, "else": 5}}}
        cases["b"] = {"by": "on", "cases": {yes: {"uniform": [0, 1]}}}
        return toy(params={"n": {"randint": [1, 3]}, "on": {"choice": [True, False]}, **cases}, samples=20)

    drawn, quoted = (prepare(search(*keys), Path.cwd()).algorithms[""].searcher for keys in ((1, True), ("1", "true")))
    assert drawn.known() == quoted.known()
    assert {params["a"] == 5 for params in drawn.known().values()} == {True, False}
