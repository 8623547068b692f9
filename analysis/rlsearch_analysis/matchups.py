"""Two configurations against each other, from one study or from two, with the outcome in words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlsearch_analysis.cautions import labels
from rlsearch_analysis.comparison import chance_over_tasks, described, difference, holm
from rlsearch_analysis.decisions import seeds_to_settle, verdict
from rlsearch_analysis.estimates import mean_interval
from rlsearch_analysis.phrases import count, exact, listing, number, probability, rough
from rlsearch_analysis.ranking import can_lead, leading_stage, rank
from rlsearch_analysis.results import Results, check_margin, sign_of
from rlsearch_analysis.scaling import ranked_runs, task_ranges
from rlsearch_analysis.scoring import STAGES, complete_runs, seed_scores
from rlsearch_analysis.task_scores import TaskScores, by_config
from rlsearch_analysis.verdicts import Sides, decide_study, judged, sides_of

__all__ = ["Side", "compare_sides"]

CONDITIONS = {"host": "host", "host_params": "host settings", "wrappers": "wrappers", "steps": "run length"}
LEVEL = 0.05


class Side(NamedTuple):
    results: Results
    config: str | None = None
    """None for the study's best. An algorithm's name stands for its chosen configuration."""


class _Scores(NamedTuple):
    """A study's scored runs, by stage and configuration, of those that have one on every task."""

    results: Results
    runs: dict[str, dict[str, pd.DataFrame]]


def compare_sides(a: Side, b: Side, margin: float | None = None) -> pd.DataFrame:
    """A row for A against B. If both are whole studies, a further row for each configuration that both searched.

    The columns are those of `compare_scores`, and each side's study, name, stage, mean, interval, seeds and failures.
    `corrected_p` is Holm's, over the further rows. `verdict` is `better`, `worse`, `undecided`, or `same` if they are
    shown to differ by less than `margin`, by default their study's own. With several tasks, all is in scaled scores.
    `attrs["answer"]` holds the outcome in words.
    """
    check_margin(margin)
    first, second = a.results, b.results
    objectives = {first.objective, second.objective} - {"score"}
    if first.mode != second.mode or len(objectives) > 1:
        goals = [f"{each.title} {each.mode}imises {each.objective}" for each in (first, second)]
        raise ValueError(f"These scores can't be compared: {goals[0]}, and {goals[1]}.")
    margin = first.margin if margin is None and first is second else margin
    scores = [_scores(own) for own in _on_one_scale(first, second)]
    names = [_name(side, own) for side, own in zip((a, b), scores, strict=True)]
    if first is second and names[0] == names[1]:
        raise ValueError(f"Both sides are {names[0]} of {first.title}. Name two configurations, or two studies.")
    stages = [
        [stage for stage in STAGES if name in own.runs[stage]][-1] for name, own in zip(names, scores, strict=True)
    ]
    if first is second and all(name in scores[0].runs["search"] for name in names) and "search" in stages:
        stages = ["search", "search"]
    rows = [_row(scores, names, stages, margin, LEVEL)]
    if a.config is None and b.config is None:
        # Every random search has a c1, so a name alone doesn't make the same configuration.
        shared = [name for name in scores[0].runs["search"] if name in scores[1].runs["search"]]
        shared = [name for name in shared if _alike(first.configs.get(name), second.configs.get(name))]
        rows += [_row(scores, [name, name], ["search", "search"], margin, LEVEL / len(shared)) for name in shared]
    table = pd.DataFrame(rows)
    table.insert(table.columns.get_loc("verdict"), "corrected_p", np.r_[np.nan, holm(table["p"].to_numpy()[1:])[0]])
    found = (table["verdict"] == "undecided") & (table["corrected_p"] <= LEVEL)
    table.loc[found, "verdict"] = np.where(
        sign_of(first.ranked_mode()) * table["difference"][found] > 0, "better", "worse"
    )
    look = _last_look(first, names, margin) if first is second and stages == ["confirm"] * 2 else None
    if look is not None:
        table.loc[0, ["verdict", "seeds_needed"]] = look[["verdict", "seeds_needed"]]
    table.attrs["answer"] = list(_words(table, a, b, look))
    return table


def _on_one_scale(first: Results, second: Results) -> list[Results]:
    """Two studies' tasks get the range that either was given, or else one that spans both."""
    if first is second or not (first.several_tasks or second.several_tasks):
        return [first, second]
    if set(first.task_names) != set(second.task_names):
        tasks = [f"{each.title} has {listing(each.task_names) or 'one task'}" for each in (first, second)]
        raise ValueError(f"These scores can't be compared, since the tasks differ: {tasks[0]}, and {tasks[1]}.")
    for task in first.ranges.keys() & second.ranges.keys():
        if tuple(first.ranges[task]) != tuple(second.ranges[task]):
            raise ValueError(f"These scores can't be compared, since the studies give '{task}' different ranges.")
    ranges = {}
    for task in first.task_names:
        ends = np.concatenate([_ends(each, task) for each in (first, second)])
        if len(ends) and ends.min() < ends.max():
            ranges[task] = (ends.min(), ends.max())
    ranges |= second.ranges | first.ranges
    return [replace(each, ranges=ranges, tasks=first.task_names) for each in (first, second)]


def _ends(results: Results, task: str) -> np.ndarray:
    low, high, source = task_ranges(results)[task]
    runs = complete_runs(results)
    good = runs["score"][(runs["task"] == task) & (runs["status"] == "ok") & runs["excluded"].isna()]
    return good.to_numpy() if source == "none" else np.array([low, high])


def _alike(params: dict[str, Any] | None, others: dict[str, Any] | None) -> bool:
    return not params or not others or params == others


def _scores(results: Results) -> _Scores:
    by_stage, tasks = {}, len(results.task_names)
    for stage in STAGES:
        groups = ranked_runs(results, stage).dropna(subset="value").groupby("config", sort=False)
        by_stage[stage] = {str(name): own for name, own in groups if tasks < 2 or own["task"].nunique() == tasks}
    return _Scores(results, by_stage)


def _name(side: Side, scores: _Scores) -> str:
    results, name = side.results, side.config
    everywhere = " on every task" * results.several_tasks
    chosen = sides_of(results).configs if results.several_algorithms else {}
    if name is None:
        ranking = rank(results, leading_stage(results))
        able = ranking["config"][can_lead(ranking)].tolist()
        name = next((config for config in able if config in chosen.values()), able[0] if able else None)
    elif name not in set(results.runs["config"].astype(str)):
        name = chosen.get(name, name)
    if name is None or not any(scores.runs.values()):
        raise ValueError(f"{results.title} has no good run to compare{everywhere}.")
    if not any(name in runs for runs in scores.runs.values()):
        raise ValueError(f"{results.title} has no scored run of '{name}'{everywhere}.")
    return name


def _row(
    scores: list[_Scores], names: list[str], stages: list[str], margin: float | None, level: float
) -> dict[str, Any]:
    first, second = (own.results for own in scores)
    runs = [own.runs[stage][name] for own, name, stage in zip(scores, names, stages, strict=True)]
    # In one table, equal seeds get equal numbers.
    both = pd.concat([own.assign(config=side) for side, own in zip("ab", runs, strict=True)])
    by_seed: dict[str, TaskScores] = {}
    for side, results in zip("ab", (first, second), strict=True):
        by_seed[side] = by_config(seed_scores(both), first.task_names, results.paired)[side]
    row: dict[str, Any] = {}
    for side, results, own, name, stage in zip("ab", (first, second), runs, names, stages, strict=True):
        seeds = by_seed[side]
        low, high = seeds.mean_interval() if results.several_tasks else mean_interval(seeds.values)
        facts = {"study": results.title, "stage": stage, "mean": seeds.mean.value, "low": low, "high": high}
        facts |= {"seeds": seeds.fewest, "failed": int(own["failed"].sum())}
        row |= {side: name} | {f"{fact}_{side}": value for fact, value in facts.items()}
    same_streams = stages[0] == stages[1] and first.settings.get("seed") == second.settings.get("seed")
    gap = difference(by_seed["a"], by_seed["b"], first.paired and second.paired and same_streams)
    single, sign = by_config(both, first.task_names, False), sign_of(first.ranked_mode())
    row |= described(gap, chance_over_tasks(single["a"], single["b"], sign))._asdict()
    if margin:
        row["seeds_needed"] = seeds_to_settle(gap, margin, LEVEL)
    return row | {"verdict": verdict(gap, level, margin, sign), "margin": np.nan if margin is None else margin}


def _last_look(results: Results, names: list[str], margin: float | None) -> pd.Series | None:
    """Where seeds were added until a comparison was settled, a single test of them would find too many differences."""
    if len(results.rounds) < 2:
        return None
    sides = Sides("confirm", {name: name for name in names})
    pairs = judged(decide_study(replace(results, margin=margin), sides).comparisons)
    return pairs.iloc[0] if len(pairs) else None


def _conditions(results: Results, stage: str) -> dict[str, Any]:
    """What a stage ran under, as far as the study says."""
    confirm = (results.settings.get("confirm") or {}) if stage == "confirm" else {}
    stated = [(name, source.get(name)) for source in (results.settings, confirm) for name in CONDITIONS]
    conditions = {CONDITIONS[name]: value for name, value in stated if value is not None}
    if "host" in results.settings:  # A study of an earlier release doesn't say that it has none.
        conditions.setdefault("wrappers", [])
    return conditions | {"task": set(results.task_names)} if results.task_names else conditions


def _words(table: pd.DataFrame, a: Side, b: Side, look: pd.Series | None) -> Iterator[str]:
    row = table.iloc[0]
    first, second = (row[side] if a.results is b.results else f"{row[f'study_{side}']}:{row[side]}" for side in "ab")
    yield {
        "better": f"{first} is better than {second}.",
        "worse": f"{second} is better than {first}.",
        "same": f"{first} and {second} are the same to within {exact(row['margin'])}.",
        "undecided": f"These runs can't tell {first} from {second}"
        + (f", nor show them to be within {exact(row['margin'])}." if row["margin"] > 0 else "."),
    }[row["verdict"]]
    yield "\n".join([_side_line(row, "a", first, a.results), _side_line(row, "b", second, b.results)])
    yield _test_words(row, first, second, a.results)
    if look is not None:
        width = look["high"] - look["low"]
        text = f"The study added seeds in rounds, so the verdict allows for each look, and rests on {look['seeds']:,}"
        ends = f", where the interval is {number(look['low'], width)} to {number(look['high'], width)}"
        yield f"{text} seeds{ends * bool(pd.notna(width))}."
    elif row["margin"] > 0 and row["verdict"] == "undecided":
        yield "Adding seeds and looking again raises the error rate. `decide` in a search file allows for that."
    yield from _caveats(table, a, b)


def _side_line(row: pd.Series, side: str, name: str, results: Results) -> str:
    mean, low, high, seeds, failed, stage = (
        row[f"{fact}_{side}"] for fact in ("mean", "low", "high", "seeds", "failed", "stage")
    )
    runs = complete_runs(results)
    own = runs[(runs["config"] == row[side]) & (runs["stage"] == stage)]
    spread = float(high) - float(low) if pd.notna(low) else abs(row["difference"])
    notes = [f"95% interval {number(low, spread)} to {number(high, spread)}"] * pd.notna(low) + [count(seeds, "seed")]
    if results.several_tasks:
        scored = own[(own["status"] != "interrupted") & own["excluded"].isna()]
        uneven = scored.groupby("task")["seed"].nunique().nunique() > 1
        notes[-1] = f"{'at least ' * uneven}{notes[-1]} on each of {len(results.task_names)} tasks"
    notes += [f"{failed} failed and counted as the worst score seen"] * bool(failed)
    notes += ["confirmed"] * (stage == "confirm") + ["raced"] * (stage == "search" and results.raced)
    return f"  {name}: mean {results.measure} {number(mean, spread)} ({'; '.join(notes + labels(own))})"


def _test_words(row: pd.Series, first: str, second: str, results: Results) -> str:
    width = float(row["high"]) - float(row["low"])
    text = f"{first} less {second} is {number(row['difference'], width)}"
    if pd.notna(row["low"]):
        text += f", with a 95% interval of {number(row['low'], width)} to {number(row['high'], width)}"
    tests = {
        "paired t": f"paired t test on {count(row['shared_seeds'], 'shared seed')}",
        "Welch": "Welch's test",
        "permutation": "permutation test, since neither varies",
    }
    if row["test"] in tests:
        text += f" (p {'' if 0 < row['p'] < 0.0005 else '= '}{probability(row['p'])}, {tests[row['test']]})."
        share = f"{row['chance_better']:.0%} of the pairs seen{' on a task' * results.several_tasks}"
        text += f" A run of {first} beats one of {second} in {share}, a draw counting half."
    elif min(row["seeds_a"], row["seeds_b"]) < 2:
        text += ". A test needs at least two seeds of each."
    else:
        text += ". The scores are too large for a test."
    if row["verdict"] == "undecided" and np.isfinite(row["seeds_needed"]):
        need = rough(max(row["seeds_needed"], min(row["seeds_a"], row["seeds_b"]) + 1))
        goal = "settle a gap" if row["margin"] > 0 else "find a gap"
        text += f" About {need:,} seeds of each would {goal} of that size four times in five."
    if row["verdict"] == "same" and row["p"] <= LEVEL:
        text += " So there is a difference, but one too small to matter."
    return text + " Lower is better." * (results.ranked_mode() == "min")


def _caveats(table: pd.DataFrame, a: Side, b: Side) -> Iterator[str]:
    row, results = table.iloc[0], a.results
    one, other = _conditions(a.results, row["stage_a"]), _conditions(b.results, row["stage_b"])
    if differing := [name for name in one if one[name] != other.get(name, one[name])]:
        yield f"The two sides differ in {listing(differing)} too, which may account for a gap."
    if a.results is not b.results and results.several_tasks:
        yield "Each task is scaled by the range that either study gives it, or else by one that spans both studies'."
    owners = results.algorithm_of() if a.results is b.results else {}
    own = [owners.get(row[side]) for side in "ab"]
    if own[0] != own[1] and row["stage_a"] == "search" and sum(name in own for name in owners.values()) > 2:
        yield "These are search runs, which may have chosen the configurations. Algorithms need fresh seeds."
    if any(side.config is None and side.results.runs["config"].nunique() > 1 for side in (a, b)):
        yield "A study stands for its best configuration, whose mean tends to be flattered by having been picked."
    elif a.results is b.results and results.runs["config"].nunique() > 2:
        yield "This treats the pair as chosen beforehand. The report allows for having picked them from many."
    if len(table) > 1:
        differ, same = (table["corrected_p"] <= LEVEL).sum(), (table["verdict"][1:] == "same").sum()
        text = f"Both studies searched {count(len(table) - 1, 'configuration')}; a difference shows for {differ:,}."
        yield text + f" The two are within the margin for {same:,}." * bool(row["margin"] > 0)
