"""The adaptive method alone, on made-up tasks whose best configuration is known."""

import math
from collections import Counter

import numpy as np
import pytest
from ray import tune

from rlsearch import Advisor, InputError, SearchError

SQUARE = {"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 1]}}
TENTHS = np.arange(1, 11) / 10


def drive(advisor, curve, backwards=False):
    """`curve` gives a run's values, evenly spaced, from its parameters and seed. Returns the requests."""
    asked = []
    while requests := advisor.ask():
        asked += requests
        for request in requests[:: -1 if backwards else 1]:
            values = np.atleast_1d(curve(request.params, request.seed))
            advisor.tell(request, np.arange(1, len(values) + 1) * request.until // max(len(values), 1), values)
    return asked


def noise(params, seed):
    return np.random.default_rng([seed, int(params["x"] * 1e9)]).normal()


def hill(params, seed=0):
    return -((params["x"] - 0.8) ** 2) - (params["y"] - 0.25) ** 2


@pytest.mark.parametrize(("mode", "sign"), [("max", 1), ("min", -1)])
def test_it_comes_nearer_a_peak_than_random_draws_do(mode, sign):
    advisor = Advisor(SQUARE, budget=40, mode=mode)
    drive(advisor, lambda params, seed: sign * hill(params))
    # Forty random points have one this near in one search of twenty.
    assert math.sqrt(-hill(advisor.best().params)) < 0.02


def test_it_spends_its_budget_on_different_runs_whatever_the_order_of_the_results():
    def curve(params, seed):
        return hill(params) + 0.2 * noise(params, seed)

    asked = drive(Advisor(SQUARE, budget=31, steps=500, seeds=3), curve)
    assert len({(request.config, request.seed) for request in asked}) == len(asked) == 31
    assert {request.seed for request in asked} == {0, 1, 2}
    assert {request.until for request in asked} == {500}
    assert max(Counter(request.config for request in asked).values()) > 1
    assert asked == drive(Advisor(SQUARE, budget=31, steps=500, seeds=3), curve, backwards=True)
    assert asked[0] != Advisor(SQUARE, budget=31, steps=500, seeds=3, seed=1).ask()[0]


def test_every_distribution_stays_in_its_range_and_a_parameter_without_a_case_is_left_out():
    params = {
        "rate": tune.loguniform(1e-5, 1e-1),
        "step": {"quniform": [0, 1, 0.25]},
        "layers": {"randint": [1, 4]},
        "shift": {"randn": [0, 1]},
        "gamma": {"horizon": [10, 1000]},
        "batch": {"pow2": [16, 256]},
        "mini": {"pow2": [8, "batch"]},
        "net": {"widths": {"choice": [[8], [8, 8], None]}, "fixed": "tanh"},
        "cell": {"grid": ["a", "b"]},
        "twice": tune.sample_from(lambda config: 2 * config["layers"]),
        "prioritised": {"choice": [True, False]},
        "alpha": {"by": "prioritised", "cases": {True: {"uniform": [0.01, 1]}}},
    }
    advisor = Advisor(params, budget=30)
    for request in drive(advisor, lambda p, seed: 4 * p.get("alpha", 0) - abs(math.log10(p["rate"]) + 3)):
        p = request.params
        assert 1e-5 <= p["rate"] <= 1e-1
        assert p["step"] in (0, 0.25, 0.5, 0.75, 1)
        assert p["layers"] in (1, 2, 3)
        assert 0.9 <= p["gamma"] <= 0.999
        assert 8 <= p["mini"] <= p["batch"] <= 256
        assert p["twice"] == 2 * p["layers"]
        assert p["net"]["widths"] in ([8], [8, 8], None)
        assert p["net"]["fixed"] == "tanh"
        assert ("alpha" in p) == p["prioritised"]
    assert advisor.best().params["alpha"] > 0.8


@pytest.mark.parametrize(("aim", "best"), [("final", "late"), ("average", "early")])
def test_it_aims_at_the_end_or_the_average(aim, best):
    curves = {"late": TENTHS**4, "early": np.full(10, 0.8), "poor": TENTHS / 2, "none": 0 * TENTHS}
    advisor = Advisor({"kind": {"choice": list(curves)}}, budget=12, aim=aim)
    drive(advisor, lambda params, seed: curves[params["kind"]])
    assert advisor.best().params == {"kind": best}


@pytest.mark.parametrize("bad", [[], [1.0, math.nan], [-50.0]], ids=str)
def test_a_fragile_configuration_does_not_win(bad):
    """Above 0.7, good runs score best of all, and two seeds in five come to grief."""

    def curve(params, seed):
        return bad if params["x"] > 0.7 and noise(params, seed) < -0.25 else params["x"] + 0.02 * noise(params, seed)

    for seed in range(2):
        drive(advisor := Advisor({"x": {"uniform": [0, 1]}}, budget=40, seeds=10, seed=seed), curve)
        assert advisor.best().params["x"] <= 0.7


def test_where_almost_nothing_learns_it_keeps_looking_and_then_closes_in():
    def curve(params, seed):
        return max(0, 0.15**2 + hill(params))  # 7% of the square

    advisor = Advisor(SQUARE, budget=60)
    asked = drive(advisor, curve)
    before = next(index for index, request in enumerate(asked) if curve(request.params, 0))
    assert len({request.config for request in asked[:before]}) == before
    assert math.sqrt(-hill(advisor.best().params)) < 0.05


def test_a_ceiling_that_most_reach_is_no_reason_to_pick_one_that_does_not():
    advisor = Advisor({"x": {"uniform": [0, 1]}}, budget=20)
    drive(advisor, lambda params, seed: 10 if 0.45 < params["x"] < 0.6 else 500)
    assert not 0.45 < advisor.best().params["x"] < 0.6


def test_candidates_come_back_as_they_were_given_and_can_run_out():
    candidates = [{"x": 0.1, "net": (8, 8)}, {"x": 0.5, "net": (8,), "alpha": math.nan}, {"x": 0.9, "alpha": 1}]
    advisor = Advisor({}, budget=50, seeds=2, candidates=[*candidates, candidates[0]])
    asked = drive(advisor, lambda params, seed: -params["x"])
    assert sorted((request.params["x"], request.seed) for request in asked) == [
        (x, seed) for x in (0.1, 0.5, 0.9) for seed in (0, 1)
    ]
    assert advisor.best()[1:] == (candidates[0], 2)


def test_one_candidate_and_one_run_are_enough():
    for budget in (1, 9):
        advisor = Advisor({}, budget=budget, candidates=[{"x": 1}])
        assert len(drive(advisor, lambda params, seed: seed)) == min(budget, 5)
        assert advisor.best().params == {"x": 1}


def test_it_can_be_asked_again_before_it_is_told():
    advisor = Advisor(SQUARE, budget=20)
    for request in advisor.ask():
        advisor.tell(request, 100_000, hill(request.params))
    waiting = [request for _ in range(10) for request in advisor.ask()]
    assert len({(request.config, request.seed) for request in waiting}) == len(waiting) == 16


def test_with_no_good_run_there_is_no_best():
    advisor = Advisor(SQUARE, budget=8)
    assert len(drive(advisor, lambda params, seed: [])) == 8
    with pytest.raises(SearchError, match="No run has succeeded"):
        advisor.best()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 0}, "budget"),
        ({"aim": "last"}, "aim"),
        ({"mode": "up"}, "mode"),
        ({"candidates": []}, "one or more mappings"),
        ({"params": {"x": 1}}, "no distribution"),
        ({"params": {"x": {"unifrom": [0, 1]}}}, "Did you mean 'uniform'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Advisor(**{"params": SQUARE, **arguments})


def test_a_bad_answer_is_refused_and_can_be_given_again():
    advisor = Advisor(SQUARE)
    request = advisor.ask()[0]
    with pytest.raises(InputError, match="one value for each step"):
        advisor.tell(request, [1, 2], [1])
    advisor.tell(request, [1], [1])
    with pytest.raises(InputError, match="told already"):
        advisor.tell(request, [1], [1])
