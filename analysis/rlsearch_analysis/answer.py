"""The findings in plain words. Every sentence must stay true for one run, equal scores and nothing but failures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rlsearch_analysis.confirmation import hosts_of
from rlsearch_analysis.phrases import count, listing, number, percent, rough
from rlsearch_analysis.scoring import FAILED, STAGES

if TYPE_CHECKING:
    from rlsearch_analysis.findings import Findings

SIMULATOR = "ur5-sim"
PRACTICAL_SEEDS = 10_000
UNBIASED = (
    "Each confirmed mean is unbiased on its own, but the best of them is slightly high again, because it too was "
    "picked for doing well."
)


def paragraphs(findings: "Findings") -> list[str]:
    if findings.best is None:
        return [_no_best(findings), *_claims(findings)]
    parts = [_headline(findings), _rivals(findings), _seeds(findings), _bias(findings), _new_run(findings)]
    return [*filter(None, parts), *_claims(findings)]


def cautions(findings: "Findings") -> list[str]:
    return [*_unfinished(findings), *_not_real(findings), *_failures(findings), *_outliers(findings)]


def labels(runs: pd.DataFrame) -> list[str]:
    """`simulated` and `emulated`, if any of these runs is."""
    return [name for name, mask in _stand_ins(runs).items() if mask.any()]


def unbiased(findings: "Findings") -> str:
    """What the confirmed means are worth."""
    text = UNBIASED if len(findings.confirmation) > 1 else "The confirmed mean is unbiased."
    return text.replace(" high ", " low ") if findings.results.mode == "min" else text


def _stand_ins(runs: pd.DataFrame) -> dict[str, pd.Series]:
    columns = runs.reindex(columns=["host", "emulated"])
    return {"simulated": columns["host"].isin([SIMULATOR]), "emulated": columns["emulated"].isin([True])}


def _no_best(findings: "Findings") -> str:
    if scored := findings.ranking["runs"].sum():
        subject = "The only scored run" if scored == 1 else f"All {scored:,} scored runs"
        return f"{subject} failed or diverged, so there is no best configuration."
    if len(findings.runs):
        return "Every run was interrupted or left out, so there is nothing to rank."
    return "No run has finished yet, so there is nothing to rank."


def _headline(findings: "Findings") -> str:
    ranking, results = findings.ranking, findings.results
    best = ranking.iloc[0]
    level = ranking["config"][(ranking["mean"] == best["mean"]) & (ranking["verdict"] != "failed")].tolist()
    fresh = findings.stage == "confirm"
    if len(level) > 1:
        opening = f"{listing(level)} are level: each has"
    elif len(ranking) == 1:
        opening = f"{best['config']} is the only configuration {'confirmed' if fresh else 'with results'}. It has"
    elif (ranking["verdict"][1:] == "failed").all():
        opening = f"{best['config']} is the only {'confirmed ' * fresh}configuration with a good run. It has"
    elif findings.tied:
        opening = f"{best['config']} {'leads the race' if results.dropped and not fresh else 'leads'}, with"
    else:
        opening = f"{best['config']} is the best configuration, with"
    where = f" on {listing(hosts_of(findings.runs, 'confirm'))}" if fresh and findings.changed == "host" else ""
    mean, low, high = (number(best[name], best["high"] - best["low"]) for name in ("mean", "low", "high"))
    figure = f"a {'confirmed ' * fresh}mean {results.objective} of {mean}{where}"
    if results.mode == "min":
        figure += " (lower is better)"
    whose = f"For {best['config']}, t" if len(level) > 1 else "T"
    seeds = count(best["seeds"], "fresh seed" if fresh else "seed")
    if pd.notna(best["low"]):
        basis = f"{whose}he 95% interval is {low} to {high}, from {seeds}."
    elif best["seeds"] == 1:
        runs = "one run" if best["runs"] == 1 else f"{best['runs']:,} repeats of one seed"
        basis = f"{whose}hat rests on {runs}, which gives no interval."
    elif np.isfinite(best["sd"]):
        basis = f"{whose}he {seeds} all gave the same score, which shows no spread and so gives no interval."
    else:
        basis = f"{whose}he scores are too large to give an interval."
    return f"{opening} {figure}. {basis}"


def _rivals(findings: "Findings") -> str:
    ranking, tied, best = findings.ranking, findings.tied, findings.best
    worse, failed = ((ranking["verdict"] == verdict).sum() for verdict in ("worse", "failed"))
    noun = "confirmed configuration" if findings.stage == "confirm" else "configuration"
    sentences = []
    if tied:
        sentences.append(f"These runs can't tell {best} from {listing(tied, 12)}.")
    if worse:
        subject = f"{count(worse, 'other ' + noun)} {'is' if worse == 1 else 'are'}"
        sentences.append(f"{subject} worse, at the 5% level and allowing for the number of comparisons.")
    if failed:
        sentences.append(f"{count(failed, noun)} had no good run.")
    return " ".join(sentences)


def _seeds(findings: "Findings") -> str:
    ranking = findings.ranking
    ties = ranking[ranking["verdict"] == "tied"]
    if ties.empty:
        return ""
    known = ties.dropna(subset="seeds_needed")
    if known.empty:
        if (ties["test"] == "none").all():
            return "It takes at least two seeds of each to see the spread, and so to say how many would settle that."
        return "These scores show no spread, so they can't say how many seeds would settle that."
    sentences = []
    finite = known[known["seeds_needed"] <= PRACTICAL_SEEDS]
    if len(finite):
        closest = finite.loc[finite["seeds_needed"].idxmax()]
        need, have = rough(closest["seeds_needed"]), min(closest["seeds"], ranking["seeds"][0])
        rivals = finite["config"].tolist()
        goal = "Settling that" if len(finite) == len(ties) else f"Telling it from {listing(rivals, 4)}"
        sentences.append(
            f"{goal} would take about {count(need, 'seed')} of each, {need - have:,} more than now, "
            f"to find the gap of {number(abs(closest['behind']))} to {closest['config']} four times in five."
        )
        half = rough(finite["seeds_needed"].quantile(0.5, interpolation="lower"))
        if len(finite) > 3 and half < need:
            sentences.append(f"About {half:,} would do for half of these rivals.")
        sentences.append("That holds if a gap is as large as it looks; it often turns out smaller.")
    if len(finite) < len(known):
        close = known.drop(finite.index)
        sentences.append(
            f"The gap to {listing(close['config'].tolist())} is so small beside the noise that over "
            f"{PRACTICAL_SEEDS:,} seeds of each would be needed to settle it."
        )
    return " ".join(sentences)


def _bias(findings: "Findings") -> str:
    results, tried = findings.results, findings.rankings["search"]["good_mean"].count()
    if findings.stage == "confirm":
        return " ".join(filter(None, [_against_search(findings), unbiased(findings)]))
    if results.raced:
        return (
            "The search was a race, which gave more seeds to what did well. Its means are biased, the leader's in its "
            "favour, and its intervals and tests are only a guide. Fresh seeds (confirm) give an unbiased figure."
        )
    if tried > 1 and pd.notna(findings.ranking["low"][0]):
        return (
            f"The best of {tried:,} noisy means tends to look better than it is. "
            "Only fresh seeds (confirm) give an unbiased figure for it."
        )
    return ""


def _against_search(findings: "Findings") -> str:
    best = findings.confirmation.iloc[0]
    if pd.isna(best["search_mean"]):
        return ""
    stated = f"{best['config']} at {number(best['search_mean'])}"
    if findings.changed:
        hosts = f" on {listing(hosts_of(findings.runs, 'search'))}" if findings.changed == "host" else ""
        between = "hosts" if findings.changed == "host" else f"two stages, which differ in {findings.changed},"
        text = f"The search{hosts} put {stated}, so the gap between the {between} is {number(best['gap'])}."
    elif best["overstated"] == 0:
        text = f"The search also put {stated}."
    else:
        verb = "overstated" if best["overstated"] > 0 else "understated"
        text = f"The search put {stated}, and so {verb} it by {number(abs(best['overstated']))}."
    finalists = findings.results.finalists
    if not best["finalist"]:
        text += " It was confirmed before the search was extended, and is no longer a finalist."
    ahead = findings.ranking["config"][findings.ranking["behind"] < 0].tolist()
    if earlier := [name for name in ahead if finalists and name not in finalists]:
        text += f" {listing(earlier)}, confirmed before the search was extended and no longer a finalist, did better."
    if finalists and finalists[0] != best["config"]:
        text += f" The search's own first pick was {finalists[0]}."
    return text


def _new_run(findings: "Findings") -> str:
    best = findings.ranking.iloc[0]
    if pd.isna(best["run_low"]):
        return ""
    low, high = (number(best[name], best["run_high"] - best["run_low"]) for name in ("run_low", "run_high"))
    text = f"A colleague who runs {best['config']} once, on a new seed, can expect {low} to {high} (95% interval)"
    if best["failed"]:
        return f"{text}, unless that run fails."
    return f"{text}; its scores don't look normal, so take that as rough." if best["normal_p"] < 0.05 else f"{text}."


def _claims(findings: "Findings") -> Iterator[str]:
    claims = findings.claims
    if len(claims) == 1:
        claim = claims.iloc[0]
        text = f"{claim['met']:,} of the {count(claim['runs'], 'run')} of {claim['config']} met its claim"
        chance = "These runs don't show the spread that would give the chance of a new one doing so."
        if pd.notna(claim["chance"]):
            chance = f"The chance that one new run does is {percent(claim['chance'])}."
        yield f"{text} of {number(claim['claim'])}. {chance}"
    elif len(claims):
        text = (
            f"{claims['met'].sum():,} of the {count(claims['runs'].sum(), 'run')} met their claim, in "
            f"{(claims['met'] > 0).sum():,} of the {len(claims):,} configurations that have one."
        )
        if unlikely := claims["config"][claims["chance"] < 0.05].tolist():
            text += f" One new run has under a 5% chance of meeting it for {listing(unlikely)}."
        yield text


def _unfinished(findings: "Findings") -> Iterator[str]:
    runs, results = findings.runs, findings.results
    interrupted = (runs["status"] == "interrupted").sum()
    done = len(runs) - interrupted
    if results.planned and done < results.planned:
        yield f"The study is unfinished, with {done:,} of {count(results.planned, 'run')} done. The answer may change."
    if interrupted:
        yield f"{count(interrupted, 'run')} {'was' if interrupted == 1 else 'were'} interrupted, and not scored."
    confirmed = findings.rankings["confirm"]
    if waiting := [name for name in results.finalists if name not in confirmed["config"].tolist()]:
        yield f"There is no confirmation yet of {listing(waiting)}."
    if len(confirmed) and findings.stage == "search":
        yield "Every confirmation run failed or diverged, so these are the search's own figures."


def _not_real(findings: "Findings") -> Iterator[str]:
    runs = findings.runs
    reasons = {"simulated": f"on {SIMULATOR}", "emulated": "against the emulator of the controller"}
    for kind, mask in _stand_ins(runs).items():
        if mask.any():
            subject = "The runs are" if mask.all() else f"{mask.sum():,} of the {len(runs):,} runs are"
            for stage in STAGES:
                if not mask.all() and mask.equals(runs["stage"] == stage):
                    subject = f"The runs of the {stage} stage are"
            yield f"{subject} {kind}: they ran {reasons[kind]}, not on a real arm."


def _failures(findings: "Findings") -> Iterator[str]:
    runs, ranking = findings.runs, findings.ranking
    failed = (runs["status"].isin(FAILED) & runs["excluded"].isna()).sum()
    if not failed or findings.best is None:
        return
    text = f"{count(failed, 'run')} failed or diverged. Such a run counts as the worst score seen in its stage."
    best = ranking.iloc[0]
    if best["failed"]:
        text += (
            f" That may flatter {best['config']}, which lost {best['failed']:,} of its {best['runs']:,} runs; "
            f"its good ones average {number(best['good_mean'])}."
        )
        if reliable := ranking["config"][ranking["failed"] == 0].tolist():
            text += f" The best that never failed is {reliable[0]}."
    yield text


def _outliers(findings: "Findings") -> Iterator[str]:
    flagged = findings.outliers["excluded"].isna().sum()
    if excluded := findings.runs["excluded"].notna().sum():
        yield f"{count(excluded, 'run')} {'was' if excluded == 1 else 'were'} left out by request, for a stated reason."
    if flagged:
        subject = "1 run is flagged as an outlier" if flagged == 1 else f"{flagged:,} runs are flagged as outliers"
        other = findings.best_without_outliers
        outcome = "still leads" if other == findings.best else "would lead instead"
        yield f"{subject}, and kept. Without {'it' if flagged == 1 else 'them'}, {other} {outcome}."
