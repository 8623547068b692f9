"""Everything that the statistics say of a study: the figures behind the report, the terminal and the JSON."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsearch_analysis import answer, cautions
from rlsearch_analysis.bootstrap import bootstrap_interval, bootstrap_means, normality
from rlsearch_analysis.confirmation import changed_conditions, confirmation_table
from rlsearch_analysis.effects import expected_best, importances, parameter_table
from rlsearch_analysis.estimates import Interval, chance_of_meeting, varies
from rlsearch_analysis.fitting import COLUMNS, Distributions, claim_probabilities, fit_distributions, names_to_fit
from rlsearch_analysis.outliers import outlying_runs
from rlsearch_analysis.ranking import leading_stage, rank
from rlsearch_analysis.results import RUN_KEY, Results, sign_of
from rlsearch_analysis.samples import Sample, described_ranking, samples_of
from rlsearch_analysis.scoring import STAGES, complete_runs

__all__ = ["Findings", "analyse"]

FEATURED = 30
FITTED = 6
# Three runs have only ten different bootstrap means, which no continuous distribution fits.
FEWEST_SEEDS_TO_FIT = 5


class Resampled(NamedTuple):
    """The paper's pipeline on one configuration."""

    stage: str
    means: np.ndarray
    interval: Interval
    normal_p: float
    fits: pd.DataFrame


@dataclass
class Findings:
    """What `analyse` found. `docs/report.md` describes the tables' columns."""

    results: Results
    runs: pd.DataFrame
    """The runs, with every column of their key."""
    stage: str
    """The stage that the answer rests on: `confirm` once it has a good run."""
    rankings: dict[str, pd.DataFrame]
    """By stage."""
    samples: dict[str, dict[str, Sample]]
    """By stage and configuration."""
    changed: str | None
    """What confirmation did differently from the search."""
    confirmation: pd.DataFrame
    claims: pd.DataFrame
    claim_fits: pd.DataFrame
    outliers: pd.DataFrame
    best_without_outliers: str | None
    importances: pd.DataFrame
    expected_best: pd.DataFrame
    featured: list[str]
    """The configurations that get plots of their own: the best thirty, and those with a claim."""
    resampled: dict[str, Resampled]
    seed: int

    @property
    def ranking(self) -> pd.DataFrame:
        """The ranking of the stage that the answer rests on."""
        return self.rankings[self.stage]

    @property
    def best(self) -> str | None:
        """The leading configuration, if any run is good."""
        return _leader(self.ranking)

    @property
    def tied(self) -> list[str]:
        """Those that can't be told from the best."""
        return self.ranking["config"][self.ranking["verdict"] == "tied"].tolist()

    @property
    def unfinished(self) -> bool:
        """Whether runs are still to come."""
        return bool((self.runs["status"] != "interrupted").sum() < (self.results.planned or 0))

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, diverged or were interrupted."""
        runs = self.runs[self.runs["status"] != "ok"]
        return runs.reindex(columns=[*RUN_KEY, "status", "error"]).reset_index(drop=True)

    @property
    def bootstrap(self) -> pd.DataFrame:
        """The paper's interval and normality test, for each featured configuration whose scores vary."""
        rows = [
            (config, found.stage, self.samples[found.stage][config].by_seed.mean(), *found.interval, found.normal_p)
            for config, found in self.resampled.items()
        ]
        return pd.DataFrame(rows, columns=["config", "stage", "mean", "low", "high", "normal_p"])

    @property
    def fits(self) -> pd.DataFrame:
        """Every fit that was tried, with an `error` where it failed."""
        return _stacked({config: found.fits for config, found in self.resampled.items()}, COLUMNS)

    @property
    def answer(self) -> list[str]:
        """The result in plain words, a paragraph each."""
        return answer.paragraphs(self)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before quoting the answer."""
        return cautions.cautions(self)

    def as_json(self) -> dict[str, Any]:
        """All the figures, as strict JSON: null stands for what is unknown or infinite."""
        results = self.results
        facts: dict[str, Any] = {"title": results.title, "objective": results.objective, "mode": results.mode}
        facts |= {
            "stage": self.stage,
            "best": self.best,
            "tied": self.tied,
            "answer": self.answer,
            "cautions": self.cautions,
        }
        facts |= {"labels": cautions.labels(self.runs), "runs": len(self.runs), "planned": results.planned}
        facts |= {"raced": results.raced, "dropped": results.dropped, "ranking": self.ranking}
        facts |= {"search_ranking": self.rankings["search"], "outliers": self.outliers.drop(columns="row")}
        tables = [
            "confirmation",
            "claims",
            "claim_fits",
            "failures",
            "importances",
            "expected_best",
            "bootstrap",
            "fits",
        ]
        facts |= {name: getattr(self, name) for name in tables}
        facts |= {name: getattr(results, name) for name in ["configs", "settings", "provenance"]}
        return strict(facts | {"bootstrap_seed": self.seed})


def analyse(
    results: Results | pd.DataFrame,
    claims: Mapping[str, float] | None = None,
    *,
    distributions: Distributions = "paper",
    fitted: int = FITTED,
    time_limit: float = 5.0,
    seed: int = 0,
) -> Findings:
    """Analyse a study, or a table of runs with the columns `config`, `score` and perhaps `seed`.

    `claims` holds a claimed score for some configurations. `distributions` are fitted for those, and for the best
    `fitted`, as by `fit_distributions`. `seed` seeds the bootstrap.
    """
    if isinstance(results, pd.DataFrame):
        results = Results(results, paired=False)
    check_options(distributions, time_limit, seed)
    runs = complete_runs(results)
    claims = _checked(claims or {}, [*results.configs, *runs["config"].unique()])
    # Scores near the largest float overflow, and what depends on them is then unknown.
    with np.errstate(all="ignore"):
        samples = {stage: samples_of(results, stage) for stage in STAGES}
        rankings = {stage: described_ranking(results, stage, samples[stage]) for stage in STAGES}
        lead = leading_stage(results)
        stage_of = {config: stage for stage in STAGES for config in samples[stage]}
        featured = featured_configs(results, claims, fitted)

        resampled = {}
        for place, config in enumerate(featured):
            scores = samples[stage_of[config]][config].by_seed
            if varies(scores):
                means = bootstrap_means(scores, seed=seed)
                wanted = place < fitted and (len(scores) >= FEWEST_SEEDS_TO_FIT or distributions != "paper")
                fits = pd.DataFrame(columns=COLUMNS)
                if wanted or config in claims:
                    fits = fit_distributions(means, distributions, time_limit)
                interval = bootstrap_interval(scores, seed=seed)
                resampled[config] = Resampled(stage_of[config], means, interval, normality(means), fits)
        claim_fits = {
            config: claim_probabilities(found.fits, found.means, claims[config], results.mode)
            for config, found in resampled.items()
            if config in claims
        }

        changed = changed_conditions(results, runs)
        outliers = outlying_runs(results)
        without = replace(results, runs=runs.drop(index=outliers["row"]))
        searched = rankings["search"][np.isfinite(rankings["search"]["mean"])]
        parameters = parameter_table(results.configs).reindex(searched["config"])
        return Findings(
            results=results,
            runs=runs,
            stage=lead,
            rankings=rankings,
            samples=samples,
            changed=changed,
            confirmation=confirmation_table(results, rankings["search"], rankings["confirm"], bool(changed)),
            claims=_claim_table(claims, results, rankings, samples, stage_of, resampled),
            claim_fits=_stacked(claim_fits, ["distribution", "pd", "pv", "p", "share", "p_share"]),
            outliers=outliers,
            best_without_outliers=_leader(rank(without, lead)),
            importances=importances(parameters, searched["mean"], results.mode),
            expected_best=expected_best(searched["mean"], results.mode),
            featured=featured,
            resampled=resampled,
            seed=seed,
        )


def check_options(distributions: Distributions, time_limit: float, seed: int) -> None:
    """Refuse bad arguments of `analyse`, even where the study has nothing to fit."""
    names_to_fit(distributions, time_limit)
    if seed < 0:
        raise ValueError(f"The bootstrap's seed must be 0 or more, but is {seed}.")


def featured_configs(results: Results, claims: Mapping[str, float], fitted: int = FITTED) -> list[str]:
    """The configurations that get plots of their own, and so the only ones whose curves are needed."""
    ranked = [rank(results, stage) for stage in ("confirm", "search")]
    order = dict.fromkeys(name for table in ranked for name in table["config"][table["good_mean"].notna()])
    return [name for place, name in enumerate(order) if place < max(FEATURED, fitted) or name in claims]


def strict(value: Any) -> Any:
    """`value` in JSON's own types, a table as a list of rows, and None for NaN and the infinities."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, Mapping):
        return {str(name): strict(each) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [strict(each) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _leader(ranking: pd.DataFrame) -> str | None:
    return ranking["config"][0] if len(ranking) and ranking["failed"][0] < ranking["runs"][0] else None


def _stacked(tables: Mapping[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    rows = [(config, *row) for config, table in tables.items() for row in table[columns].itertuples(index=False)]
    return pd.DataFrame(rows, columns=["config", *columns])


def _checked(claims: Mapping[str, float], configs: list[str]) -> dict[str, float]:
    for config, claim in claims.items():
        if str(config) not in configs:
            hint = "".join(f" Did you mean '{name}'?" for name in get_close_matches(str(config), configs, n=1))
            raise ValueError(f"There is a claim for '{config}', but no such configuration.{hint}")
        if not math.isfinite(claim):
            raise ValueError(f"The claim for '{config}' must be a finite number, but is {claim}.")
    return {str(config): float(claim) for config, claim in claims.items()}


def _claim_table(
    claims: dict[str, float],
    results: Results,
    rankings: dict[str, pd.DataFrame],
    samples: dict[str, dict[str, Sample]],
    stage_of: dict[str, str],
    resampled: dict[str, Resampled],
) -> pd.DataFrame:
    sign, rows = sign_of(results.mode), []
    for config, claim in claims.items():
        stage = stage_of.get(config, "search")
        runs = int(rankings[stage]["runs"][rankings[stage]["config"] == config].sum())
        mean, met, chance, share = np.nan, 0, np.nan, np.nan
        if sample := samples[stage].get(config):
            mean = sample.by_seed.mean()
            met = int((sign * sample.values[~sample.failed] >= sign * claim).sum())
            chance = chance_of_meeting(sample.one_per_seed, claim, results.mode)
        if config in resampled:
            share = np.mean(sign * resampled[config].means >= sign * claim)
        rows.append((config, stage, claim, mean, runs, met, chance, share))
    return pd.DataFrame(rows, columns=["config", "stage", "claim", "mean", "runs", "met", "chance", "bootstrap_share"])
