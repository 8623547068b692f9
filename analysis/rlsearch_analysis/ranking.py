"""Configurations in order, best first. Quick to import and to run, since progress displays call it."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rlsearch_analysis.results import Results
from rlsearch_analysis.scoring import ROUNDING, scored_runs

__all__ = ["rank"]


def leading_stage(results: Results) -> str:
    """The stage that an answer should rest on: `confirm` once it has a good run, or if there is nothing else."""
    confirmed = scored_runs(results, "confirm")
    return "confirm" if not confirmed["failed"].all() or (len(confirmed) and scored_runs(results).empty) else "search"


def rank(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """A row for each configuration with a scored run in `stage`, best first.

    The columns are `config, mean, low, high, sd, seeds, runs, failed, good_mean`. `low` and `high` bound a 95%
    Student t interval over seeds. They are NaN for one seed and for equal scores, which say nothing of the spread.
    Failed and diverged runs count as the worst score seen; `good_mean` leaves them out. Of equal means, the
    one with the smaller share of failures comes first. Those that a race dropped come after the rest, the last to go
    first: a mean of a few early seeds must not beat one that passed it on those seeds. Confirmations of
    those that are no longer finalists come last too, so that an extended search picks what one run whole would.
    """
    runs = scored_runs(results, stage, score)
    configs, names = pd.factorize(runs["config"])
    values, failed = runs["value"].to_numpy(), runs["failed"].to_numpy()
    by_seed = pd.Series(values).groupby(configs * len(runs) + pd.factorize(runs["seed"])[0]).mean()
    by_config = by_seed.groupby(by_seed.index.to_numpy() // max(len(runs), 1))
    seeds, sd, lowest = by_config.size().to_numpy(), by_config.std().to_numpy(), by_config.min().to_numpy()
    # A sum's rounding must not part equal scores.
    mean = np.where(by_config.max() > lowest, by_config.mean(), lowest)
    total, failures = np.bincount(configs), np.bincount(configs, failed).astype(int)
    with np.errstate(all="ignore"):
        varies = (ROUNDING * np.abs(mean) < sd) & (sd < np.inf)
        half = np.where(varies, stdtrit(seeds - 1, 0.975) * sd / np.sqrt(seeds), np.nan)
        good_mean = np.bincount(configs, np.where(failed, 0, values)) / (total - failures)
    if stage == "confirm":
        out = ~names.isin(results.finalists) & bool(results.finalists)
    else:
        out = names.isin(list(results.dropped) if score in ("score", results.objective) else [])
    loss = mean if results.mode_of(score) == "min" else -mean
    depth = seeds * (out & (stage == "search"))
    order = np.lexsort((names.to_numpy(str), failures / total, loss, -depth, out, failures == total))
    columns = {"config": names, "mean": mean, "low": mean - half, "high": mean + half, "sd": sd, "seeds": seeds}
    columns |= {"runs": total, "failed": failures, "good_mean": good_mean}
    return pd.DataFrame({name: column[order] for name, column in columns.items()})
