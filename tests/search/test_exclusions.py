"""Stored decisions stand when a run is excluded, and later ones go without it."""

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlsearch
from rlsearch import grid
from rlsearch.results.tensorboard import TensorBoardWriter
from rlsearch.study import Study
from rlsearch.study.writer import StudyWriter
from tests.inline import search_inline
from tests.search.toy import toy


def lucky(params, env, seed, report):
    """Lower x is better, but for one absurd run."""
    score = 1000 if (params["x"], seed) == (params.get("lucky", 5), 0) else -params["x"]
    report(1, level=score)
    return score


SEARCH = toy(algorithm=lucky, params={"x": grid(range(6))}, seeds=5)


def notes(folder):
    with Study(folder) as study:
        return study.recall("finalists"), study.recall("dropped")


@pytest.mark.parametrize("race", [False, {"budget": 0.6}])
def test_finalists_and_races(race, tmp_path):
    search = SEARCH.changed(race=race, confirm={"top": 1})
    search_inline(search, tmp_path)
    decided = notes(tmp_path)
    assert decided[0] == ["x=5"]
    rlsearch.exclude(tmp_path, {"x=5:0": "a sensor fault"})
    assert search_inline(search, tmp_path) == []
    assert notes(tmp_path) == decided

    search_inline(search, tmp_path, seeds=6)
    assert notes(tmp_path)[0] == ["x=0"]
    assert ("x=5" in notes(tmp_path)[1]) == bool(race)


def test_a_first_confirmation_goes_without_it(tmp_path):
    search_inline(SEARCH, tmp_path)
    rlsearch.exclude(tmp_path, {"x=5:0": "a sensor fault", **{f"x=0:{seed}": "the wrong tool" for seed in range(5)}})
    assert {key.config for key in search_inline(SEARCH, tmp_path, confirm={"top": 1})} == {"x=1"}


def test_optuna_keeps_its_proposals_and_makes_later_ones_without_it(tmp_path):
    def study(name, lucky, exclude):
        params = {"x": {"uniform": [0, 1]}, "lucky": lucky}
        search = SEARCH.changed(params=params, searcher="optuna", optuna={"lag": 0}, seeds=2, samples=10)
        search_inline(search, tmp_path / name)  # TPE draws its first ten at random.
        if exclude:
            rlsearch.exclude(tmp_path / name, {f"{exclude}:0": "a sensor fault"})
        search_inline(search, tmp_path / name, samples=14)
        return rlsearch.export(tmp_path / name).groupby("config")["x"].first()

    clean = study("clean", -1, None)
    worst = clean[:10].idxmax()
    assert not study("kept", clean[worst], None)[10:].equals(clean[10:])
    assert study("excluded", clean[worst], worst).equals(clean)


def test_a_search_that_starts_over_inherits_no_exclusion(tmp_path):
    search_inline(toy(configs=[{"name": "mine", "fault": "raise"}], seeds=1), tmp_path)
    rlsearch.exclude(tmp_path, {"mine:0": "it crashed"})
    search_inline(toy(configs=[{"name": "mine", "fault": "none"}], seeds=1), tmp_path)
    assert rlsearch.export(tmp_path)[["status", "excluded"]].fillna("").to_numpy().tolist() == [["ok", ""]]


def test_tensorboard(tmp_path):
    search_inline(SEARCH, tmp_path)
    with StudyWriter(tmp_path) as study:
        TensorBoardWriter(study).update()
    for reason, mean, runs in (("a sensor fault", -5, 4), (None, 196, 5)):
        rlsearch.exclude(tmp_path, {"x=5:0": reason})
        events = EventAccumulator(str(tmp_path / "tensorboard" / "x=5")).Reload()
        assert [events.Scalars(tag)[-1].value for tag in ("level/mean", "score/score", "score/runs")] == [
            mean,
            mean,
            runs,
        ]
