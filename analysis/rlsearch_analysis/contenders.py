"""Which configurations can't be told from the best.

The leader is picked from the data, so any of the k - 1 others could have stood against a given configuration: its
one-sided p-value is multiplied by that. Holm's method then corrects for asking this of all k. So the chance of ruling
out any configuration that is truly best, or equal to it, is at most the level, and among equal configurations that
is the chance of declaring any difference at all.
"""

import numpy as np
import pandas as pd

from rlsearch_analysis.comparison import Difference, chance_better, difference, holm, seeds_needed
from rlsearch_analysis.ranking import rank
from rlsearch_analysis.results import Results, sign_of
from rlsearch_analysis.scoring import scored_runs, seed_scores

__all__ = ["contenders"]

LEVEL = 0.05


def contenders(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """The columns of `rank`, and how each configuration stands against the first.

    `verdict` is `best`, `tied` (can't be told from the best), `worse`, or `failed` (no good run). `behind` is how far
    it trails, `test` the test of that, `p` the corrected p-value, and `chance_better` the chance that a run of it beats
    one of the best. For a tie, `seeds_needed` of each would settle it four times in five, if the gap is real.
    """
    table = rank(results, stage, score)
    sign = sign_of(results.mode_of(score))
    runs = scored_runs(results, stage, score)
    seeds = seed_scores(runs).dropna()
    values, seed_codes = sign * seeds["value"].to_numpy(), pd.factorize(seeds["seed"])[0]
    rows = seeds.groupby("config").indices
    gaps, chances = [Difference("none", np.nan)] * len(table), np.full(len(table), np.nan)
    if rows:
        first, *others = (rows[config] for config in table["config"])
        each_run, run_rows = sign * runs["value"].to_numpy(), runs.groupby("config").indices
        singles = [each_run[run_rows[config]] for config in table["config"]]
        leader = np.full(len(values), np.nan)
        leader[seed_codes[first]] = values[first]
        for place, own in enumerate(others, 1):
            shared = leader[seed_codes[own]] - values[own]
            gaps[place] = difference(values[first], values[own], shared[~np.isnan(shared)] if results.paired else None)
            chances[place] = chance_better(singles[place], singles[0])

    tests = pd.DataFrame(gaps, columns=Difference._fields)
    behind = tests["value"].to_numpy(float)
    half_p = np.array([gap.p / 2 for gap in gaps])
    rivals = len(table) - 1
    p, factor = holm(rivals * np.where(behind > 0, half_p, 1 - half_p))
    verdict = np.select(
        [table["failed"] == table["runs"], table.index == 0, p <= LEVEL], ["failed", "best", "worse"], "tied"
    )
    tied = verdict == "tied"
    needed = np.full(len(table), np.nan)
    needed[tied] = seeds_needed(
        behind[tied],
        tests["sd"][tied],
        tests["test"][tied] == "paired t",
        2 * LEVEL / (rivals * np.maximum(factor[tied], 2)),
    )
    # The seeds that both already have did not settle it.
    have = table["seeds"].to_numpy()
    needed = np.maximum(needed, np.minimum(have, have[:1]) + 1)
    return table.assign(
        verdict=verdict, behind=behind, test=tests["test"], p=p, chance_better=chances, seeds_needed=needed
    )
