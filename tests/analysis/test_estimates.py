import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlsearch_analysis as analysis
from benchmarks.coverage import coverage

SCORES = np.array([112.0, 139.5, 151.2, 98.4, 127.7, 160.3, 143.1, 119.9, 135.0, 171.8])


def test_the_mean_and_its_companions_agree_with_scipy():
    summary = analysis.describe(SCORES)
    assert (summary["low"], summary["high"]) == pytest.approx(tuple(stats.ttest_1samp(SCORES, 0).confidence_interval()))
    assert summary["iqm"] == pytest.approx(stats.trim_mean(SCORES, 0.25))
    assert summary["median"] == 137.25
    assert summary["normal_p"] == pytest.approx(stats.shapiro(SCORES).pvalue)


def test_the_intervals_for_new_runs_keep_their_promises():
    random = np.random.default_rng(0)
    samples = random.normal(size=(2000, 5))
    low, high = np.transpose([analysis.prediction_interval(sample) for sample in samples])
    assert (stats.norm.cdf(high) - stats.norm.cdf(low)).mean() == pytest.approx(0.95, abs=0.006)
    low, high = np.transpose([analysis.tolerance_interval(sample) for sample in samples])
    assert (stats.norm.cdf(high) - stats.norm.cdf(low) >= 0.9).mean() == pytest.approx(0.95, abs=0.015)


def test_the_chance_of_a_claim_matches_the_prediction_interval_in_either_mode():
    low, high = analysis.prediction_interval(SCORES)
    assert analysis.chance_of_meeting(SCORES, high) == pytest.approx(0.025)
    assert analysis.chance_of_meeting(SCORES, low, "min") == pytest.approx(0.025)


@pytest.mark.parametrize("scores", [[], [3.0], [0.1] * 7, [0.1 + 0.2, 0.3, 0.3]])
def test_no_spread_gives_no_certainty(scores):
    for interval in ("mean", "prediction", "tolerance", "bootstrap"):
        assert np.isnan(getattr(analysis, f"{interval}_interval")(scores)).all()
    assert np.isnan(analysis.chance_of_meeting(scores, 1))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_failed_run_does_not_vanish_from_an_array(bad):
    with pytest.raises(ValueError, match="1 of 3 scores are NaN or infinite"):
        analysis.mean_interval([1, 2, bad])


def test_comparisons_agree_with_scipy():
    others = SCORES - np.random.default_rng(0).normal(5, 4, 10)
    for found, expected in [
        (analysis.compare_scores(SCORES, others, paired=True), stats.ttest_rel(SCORES, others)),
        (analysis.compare_scores(SCORES, others[:6]), stats.ttest_ind(SCORES, others[:6], equal_var=False)),
    ]:
        assert (found.p, found.low, found.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))
    wins = stats.mannwhitneyu(SCORES.round(-1), others.round(-1)).statistic / 100
    assert analysis.compare_scores(SCORES.round(-1), others.round(-1)).chance_better == pytest.approx(wins)
    assert analysis.compare_scores(SCORES.round(-1), others.round(-1), mode="min").chance_better == pytest.approx(
        1 - wins
    )


def test_series_are_paired_by_seed_and_only_on_enough_seeds():
    a = pd.Series(SCORES)
    b = (a - np.arange(10)).iloc[:3:-1]
    found = analysis.compare_scores(a, b, paired=True)
    assert (found.test, found.shared_seeds, found.difference) == ("paired t", 6, pytest.approx(6.5))
    assert analysis.compare_scores(a, a.set_axis(a.index + 8), paired=True).test == "Welch"


def test_scores_that_never_vary_are_judged_by_their_number():
    assert analysis.compare_scores([1, 1], [0, 0], paired=True).p == pytest.approx(1 / 3)
    assert analysis.compare_scores([1] * 10, [0] * 10).p < 1e-4
    assert analysis.compare_scores([1, 1], [1, 1]).p == 1
    assert analysis.compare_scores([1, 5], [0, 4], paired=True).p > 0.5
    assert np.isnan(analysis.compare_scores([9], [1, 2, 3]).p)


def test_seeds_needed_agree_with_the_textbook_sizes():
    assert analysis.seeds_needed([0.2, 0.5, 0.8], 1).tolist() == [394, 64, 26]
    assert analysis.seeds_needed([0.2, 0.5, 0.8], 1, paired=True).tolist() == [199, 34, 15]
    assert analysis.seeds_needed(1e6, 1) == 2
    assert analysis.seeds_needed(0, 1) == np.inf
    assert np.isnan(analysis.seeds_needed(1, 0))


def test_outliers_are_flagged_even_in_pairs_and_seldom_by_chance():
    assert not analysis.flag_outliers(SCORES).any()
    assert np.flatnonzero(analysis.flag_outliers([*SCORES, -100, -105])).tolist() == [10, 11]
    samples = np.random.default_rng(0).normal(size=(1000, 10))
    assert np.mean([analysis.flag_outliers(sample).any() for sample in samples]) < 0.03


@pytest.mark.parametrize(("mode", "best"), [("max", max), ("min", min)])
def test_the_expected_best_is_the_average_over_all_subsets(mode, best):
    table = analysis.expected_best(SCORES[:7], mode)
    picks = [[best(subset) for subset in combinations(SCORES[:7], tried)] for tried in range(1, 8)]
    assert table["best"].tolist() == pytest.approx(list(map(np.mean, picks)))
    assert table["sd"].tolist() == pytest.approx(list(map(np.std, picks)))


@pytest.mark.parametrize("deciding", ["rate", "kind"])
def test_importances_find_the_parameter_that_matters(deciding):
    random = np.random.default_rng(0)
    parameters = pd.DataFrame({name: 10 ** random.uniform(-5, 0, 80) for name in ("noise", "rate")})
    parameters = parameters.assign(kind=random.choice(["a", "b", "c", None], 80), fixed=1)
    losses = {"rate": (np.log10(parameters["rate"]) + 4) ** 2, "kind": parameters["kind"] != "b"}[deciding]
    table = analysis.importances(parameters, losses + random.normal(0, 0.01, 80), "min")
    assert table["parameter"][0] == deciding
    assert sorted(table["parameter"]) == ["kind", "noise", "rate"]


def test_the_ranking_loads_nothing_slow_and_the_package_nothing_of_ray():
    script = """
import sys, rlsearch_analysis
rlsearch_analysis.rank
assert not {"matplotlib", "optuna", "scipy.stats"} & set(sys.modules)
for name in rlsearch_analysis.__all__:
    assert callable(getattr(rlsearch_analysis, name))
assert not {"ray", "torch", "rlsearch", "matplotlib.pyplot"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_on_normal_scores_our_interval_covers_as_promised_and_the_papers_does_not():
    pool = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    found = coverage(pool, seeds=5, studies=4000, bootstrapped=300, random=np.random.default_rng(0))
    assert found["Student t %"] == pytest.approx(95, abs=1)
    assert found["paper's bootstrap %"] == pytest.approx(85, abs=6)
