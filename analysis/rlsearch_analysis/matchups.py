"""Two configurations against each other, from one study or from two, with the outcome in words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsearch_analysis.cautions import labels
from rlsearch_analysis.comparison import chance_better, compare_scores, holm
from rlsearch_analysis.estimates import mean_interval
from rlsearch_analysis.phrases import count, listing, number, probability, rough
from rlsearch_analysis.ranking import leading_stage, rank
from rlsearch_analysis.results import Results, sign_of
from rlsearch_analysis.scoring import STAGES, complete_runs, scored_runs, seed_scores

__all__ = ["Side", "compare_sides"]

CONDITIONS = {"host": "host", "host_params": "host settings", "steps": "run length"}


class Side(NamedTuple):
    results: Results
    config: str | None = None
    """None for the study's best."""


class _Scores(NamedTuple):
    """A study's scored runs, by stage and configuration."""

    results: Results
    runs: dict[str, dict[str, pd.DataFrame]]


def compare_sides(a: Side, b: Side) -> pd.DataFrame:
    """A row for A against B. If both are whole studies, a further row for each configuration that both searched.

    The columns are those of `compare_scores`, and each side's study, name, stage, mean, interval, seeds and failures.
    `corrected_p` is Holm's, over the further rows. `attrs["answer"]` holds the outcome in words.
    """
    first, second = a.results, b.results
    objectives = {first.objective, second.objective} - {"score"}
    if first.mode != second.mode or len(objectives) > 1:
        goals = [f"{each.title} {each.mode}imises {each.objective}" for each in (first, second)]
        raise ValueError(f"These scores can't be compared: {goals[0]}, and {goals[1]}.")
    scores = [_scores(first), _scores(second)]
    names = [_name(side, own) for side, own in zip((a, b), scores, strict=True)]
    if first is second and names[0] == names[1]:
        raise ValueError(f"Both sides are {names[0]} of {first.title}. Name two configurations, or two studies.")
    stages = [
        [stage for stage in STAGES if name in own.runs[stage]][-1] for name, own in zip(names, scores, strict=True)
    ]
    if first is second and all(name in scores[0].runs["search"] for name in names) and "search" in stages:
        stages = ["search", "search"]
    rows = [_row(scores, names, stages)]
    if a.config is None and b.config is None:
        # Every random search has a c1, so a name alone doesn't make the same configuration.
        shared = [name for name in scores[0].runs["search"] if name in scores[1].runs["search"]]
        shared = [name for name in shared if _alike(first.configs.get(name), second.configs.get(name))]
        rows += [_row(scores, [name, name], ["search", "search"]) for name in shared]
    table = pd.DataFrame(rows)
    table["corrected_p"] = np.r_[np.nan, holm(table["p"].to_numpy()[1:])[0]]
    table.attrs["answer"] = list(_words(table, a, b))
    return table


def _alike(params: dict[str, Any] | None, others: dict[str, Any] | None) -> bool:
    return not params or not others or params == others


def _scores(results: Results) -> _Scores:
    by_stage = {stage: scored_runs(results, stage).dropna(subset="value") for stage in STAGES}
    return _Scores(results, {stage: dict(list(runs.groupby("config", sort=False))) for stage, runs in by_stage.items()})


def _name(side: Side, scores: _Scores) -> str:
    if not any(scores.runs.values()):
        raise ValueError(f"{side.results.title} has no good run to compare.")
    name = side.config or rank(side.results, leading_stage(side.results))["config"][0]
    if not any(name in runs for runs in scores.runs.values()):
        raise ValueError(f"{side.results.title} has no scored run of '{name}'.")
    return name


def _row(scores: list[_Scores], names: list[str], stages: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    by_seed, single = [], []
    for side, own, name, stage in zip("ab", scores, names, stages, strict=True):
        runs = own.runs[stage][name]
        single.append(sign_of(own.results.mode) * runs["value"].to_numpy())
        by_seed.append(values := seed_scores(runs).set_index("seed")["value"])
        facts = {"study": own.results.title, "stage": stage, "mean": values.mean(), **mean_interval(values)._asdict()}
        facts |= {"seeds": len(values), "failed": int(runs["failed"].sum())}
        row |= {side: name} | {f"{fact}_{side}": value for fact, value in facts.items()}
    first, second = (own.results for own in scores)
    same_streams = stages[0] == stages[1] and first.settings.get("seed") == second.settings.get("seed")
    paired = first.paired and second.paired and same_streams
    comparison = compare_scores(by_seed[0], by_seed[1], paired, first.mode)
    return row | comparison._replace(chance_better=chance_better(single[0], single[1]))._asdict()


def _conditions(results: Results, stage: str) -> dict[str, Any]:
    """What a stage ran under, as far as the study says."""
    confirm = (results.settings.get("confirm") or {}) if stage == "confirm" else {}
    stated = [(name, source.get(name)) for source in (results.settings, confirm) for name in CONDITIONS]
    return {CONDITIONS[name]: value for name, value in stated if value is not None}


def _words(table: pd.DataFrame, a: Side, b: Side) -> Iterator[str]:
    row, results = table.iloc[0], a.results
    one_study = a.results is b.results
    first, second = (row[side] if one_study else f"{row[f'study_{side}']}:{row[side]}" for side in "ab")
    if row["p"] <= 0.05:
        winner, loser = (first, second) if sign_of(results.mode) * row["difference"] > 0 else (second, first)
        yield f"{winner} is better than {loser}."
    else:
        yield f"These runs can't tell {first} from {second}."

    lines = []
    for side, name, own in (("a", first, a), ("b", second, b)):
        mean, low, high, seeds, failed, stage = (
            row[f"{fact}_{side}"] for fact in ("mean", "low", "high", "seeds", "failed", "stage")
        )
        runs = complete_runs(own.results)
        spread = high - low if pd.notna(low) else abs(row["difference"])
        notes = [f"95% interval {number(low, spread)} to {number(high, spread)}"] * pd.notna(low) + [
            count(seeds, "seed")
        ]
        notes += [f"{failed} failed and counted as the worst score seen"] * bool(failed)
        notes += ["confirmed"] * (stage == "confirm") + ["raced"] * (stage == "search" and own.results.raced)
        notes += labels(runs[(runs["config"] == row[side]) & (runs["stage"] == stage)])
        lines.append(f"  {name}: mean {own.results.objective} {number(mean, spread)} ({'; '.join(notes)})")
    yield "\n".join(lines)

    text = f"{first} less {second} is {number(row['difference'])}"
    if pd.notna(row["low"]):
        text += f", with a 95% interval of {number(row['low'])} to {number(row['high'])}"
    tests = {
        "paired t": f"paired t test on {count(row['shared_seeds'], 'shared seed')}",
        "Welch": "Welch's test",
        "permutation": "permutation test, since neither varies",
    }
    if row["test"] in tests:
        text += f" (p {'' if 0 < row['p'] < 0.0005 else '= '}{probability(row['p'])}, {tests[row['test']]})."
        share = f"{row['chance_better']:.0%} of the pairs seen, a draw counting half"
        text += f" A run of {first} beats one of {second} in {share}."
    else:
        text += ". A test needs at least two seeds of each."
    if row["p"] > 0.05 and np.isfinite(row["seeds_needed"]):
        text += f" About {rough(row['seeds_needed']):,} seeds of each would find a gap of that size four times in five."
    yield text + " Lower is better." * (results.mode == "min")

    one, other = _conditions(a.results, row["stage_a"]), _conditions(b.results, row["stage_b"])
    if differing := [name for name in one if one[name] != other.get(name, one[name])]:
        yield f"The two sides differ in {listing(differing)} too, which may account for a gap."
    picked = [
        own for side, own in (("a", a), ("b", b)) if own.config is None and own.results.runs["config"].nunique() > 1
    ]
    if picked:
        yield "A study stands for its best configuration, whose mean is flattered by having been picked as the best."
    elif one_study and results.runs["config"].nunique() > 2:
        yield "This treats the pair as chosen beforehand. The report allows for having picked them from many."
    if len(table) > 1:
        differ = (table["corrected_p"] <= 0.05).sum()
        yield f"Both studies searched {count(len(table) - 1, 'configuration')}; a difference shows for {differ:,}."
