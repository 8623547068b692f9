"""From runs to the numbers that are compared: which runs count, and what a failed one is worth."""

import numpy as np
import pandas as pd

from rlsearch_analysis.results import Results

__all__ = ["complete_runs", "scored_runs", "seed_scores"]

FAILED = ("failed", "diverged")
STATUSES = ("ok", *FAILED, "interrupted")
STAGES = ("search", "confirm")


def complete_runs(results: Results) -> pd.DataFrame:
    """`results.runs` with `stage, seed, repeat, status, excluded` filled in and `score` as floats.

    Runs without a seed are taken as independent, and get negative ones of their own. A run that claims to be `ok`
    without a finite score has diverged.
    """
    runs = results.runs.reset_index(drop=True)
    if missing := [name for name in ("config", "score") if name not in runs]:
        raise ValueError(f"The runs need the columns config and score, but lack {' and '.join(missing)}.")
    for name, default in {"stage": "search", "repeat": 0, "status": "ok"}.items():
        if name not in runs:
            runs[name] = default
        elif runs[name].hasnans or runs[name].dtype == "category":
            runs[name] = runs[name].astype(object).where(runs[name].notna(), default)
    if "seed" not in runs:
        runs["seed"] = np.nan
    if runs["seed"].isna().any():
        runs["seed"] = runs["seed"].astype(object).where(runs["seed"].notna(), -1 - runs.index.to_series())
    if "excluded" not in runs:
        runs["excluded"] = None
    if not runs["status"].isin(STATUSES).all():
        unknown = runs["status"][~runs["status"].isin(STATUSES)].iloc[0]
        raise ValueError(f"A run's status is one of {', '.join(STATUSES)}, not '{unknown}'.")
    if not runs["stage"].isin(STAGES).all():
        unknown = runs["stage"][~runs["stage"].isin(STAGES)].iloc[0]
        raise ValueError(f"A run's stage is search or confirm, not '{unknown}'.")
    if runs["config"].isna().any():
        raise ValueError(f"Every run needs a configuration, but {runs['config'].isna().sum()} have none.")
    runs["config"] = runs["config"].astype(str)
    runs["score"] = runs["score"].astype(float)
    runs["status"] = runs["status"].mask((runs["status"] == "ok") & ~np.isfinite(runs["score"]), "diverged")
    return runs


def scored_runs(results: Results, stage: str = "search", score: str = "score") -> pd.DataFrame:
    """The runs of a stage that count, as `config, seed, repeat, value, failed`.

    A failed or diverged run takes the worst value of any good run in the stage, or NaN where there is none.
    Interrupted and excluded runs are left out.
    """
    runs = complete_runs(results)
    runs = runs[(runs["stage"] == stage) & (runs["status"] != "interrupted") & runs["excluded"].isna()]
    value = runs[score].astype(float)
    failed = (runs["status"] != "ok") | ~np.isfinite(value)
    worst = value[~failed].min() if results.mode_of(score) == "max" else value[~failed].max()
    return runs[["config", "seed", "repeat"]].assign(value=value.mask(failed, worst), failed=failed)


def seed_scores(runs: pd.DataFrame) -> pd.DataFrame:
    """One `value` for each `config, seed` of `scored_runs`: the mean of its repeats, which are not independent."""
    return runs.groupby(["config", "seed"], sort=False, as_index=False)["value"].mean()
