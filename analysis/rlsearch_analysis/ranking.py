"""Configurations in order, best first. Quick to import and to run, since progress displays call it."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rlsearch_analysis.results import Results
from rlsearch_analysis.scoring import scored_runs, seed_scores

__all__ = ["rank"]


def leading_stage(results: Results) -> str:
    """The stage that an answer should rest on: `confirm` once it has a good run, or if there is nothing else."""
    confirmed = scored_runs(results, "confirm")
    return "confirm" if not confirmed["failed"].all() or (len(confirmed) and scored_runs(results).empty) else "search"


def rank(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """A row for each configuration with a scored run in `stage`, best first.

    The columns are `config, mean, low, high, sd, seeds, runs, failed, good_mean`. `low` and `high` bound a 95%
    Student t interval over seeds. They are NaN for one seed and for equal scores, which say nothing of the spread.
    Failed and diverged runs count as the worst score of the stage; `good_mean` leaves them out. Of equal means, the
    one with the smaller share of failures comes first. Those that a race dropped come after the rest, the last to go
    first: a mean of a few early seeds must not beat one that passed it on those seeds. Confirmations of
    those that are no longer finalists come last too, so that an extended search picks what one run whole would.
    """
    runs = scored_runs(results, stage, score)
    by_seed = seed_scores(runs).groupby("config", sort=False)["value"]
    by_run = runs.assign(good=runs["value"].mask(runs["failed"])).groupby("config", sort=False)
    mean, seeds, lowest = by_seed.mean(), by_seed.size(), by_seed.min()
    varies = by_seed.max() > lowest
    mean = mean.where(varies, lowest)  # A sum's rounding must not part equal scores.
    sd = by_seed.std()
    half = (stdtrit(seeds - 1, 0.975) * sd / np.sqrt(seeds)).where(varies & np.isfinite(sd))
    table = pd.DataFrame(
        {
            "mean": mean,
            "low": mean - half,
            "high": mean + half,
            "sd": sd,
            "seeds": seeds,
            "runs": by_run.size(),
            "failed": by_run["failed"].sum(),
            "good_mean": by_run["good"].mean(),
        }
    ).reset_index()
    loss = table["mean"] if results.mode_of(score) == "min" else -table["mean"]
    if stage == "confirm":
        out = ~table["config"].isin(results.finalists) & bool(results.finalists)
    else:
        out = table["config"].isin(list(results.dropped) if score in ("score", results.objective) else [])
    names, failures = table["config"].to_numpy(str), table["failed"] / table["runs"]
    order = np.lexsort((names, failures, loss, -table["seeds"] * (out & (stage == "search")), out, failures == 1))
    return table.iloc[order].reset_index(drop=True)
