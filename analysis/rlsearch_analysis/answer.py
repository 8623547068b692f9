"""The findings in plain words. Every sentence must stay true for one run, equal scores and nothing but failures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rlsearch_analysis.confirmation import hosts_of
from rlsearch_analysis.phrases import count, listing, number, percent, rough

if TYPE_CHECKING:
    from rlsearch_analysis.findings import Findings

PRACTICAL_SEEDS = 1000
# The letters that a list of names may take up in a sentence.
ROOM = 80
POWER = "That finds a gap four times in five if it is as large as it looks; it often turns out smaller."
UNBIASED = (
    "Each confirmed mean is unbiased on its own, but the best of them is slightly {} again, because it too was "
    "picked for doing well."
)
FAILURES_BIAS = "That does not hold for a mean that counts failed runs."


def paragraphs(findings: "Findings") -> list[str]:
    if findings.best is None:
        return [_no_best(findings), *_claims(findings)]
    parts = (part(findings) for part in (_headline, _rivals, _seeds, _bias, _new_run, _repeats))
    return [*filter(None, parts), *_claims(findings)]


def unbiased(findings: "Findings") -> str:
    """What the confirmed means are worth."""
    flattered = "high" if findings.results.mode == "max" else "low"
    text = UNBIASED.format(flattered) if len(findings.confirmation) > 1 else "The confirmed mean is unbiased."
    if not findings.ranking["failed"].any():
        return text
    alone = "The confirmed mean counts failed runs, so it may be biased."
    return f"{text} {FAILURES_BIAS}" if len(findings.confirmation) > 1 else alone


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
        opening = f"{_names(level)} are level: each has"
    elif len(ranking) == 1:
        opening = f"{best['config']} is the only configuration {'confirmed' if fresh else 'with results'}. It has"
    elif (ranking["verdict"][1:] == "failed").all():
        opening = f"{best['config']} is the only {'confirmed ' * fresh}configuration with a good run. It has"
    elif results.raced and not fresh:
        opening = f"{best['config']} leads the race, with"
    elif _former_ahead(findings):
        opening = f"{best['config']} leads the finalists, with"
    elif findings.tied or findings.unfinished:
        opening = f"{best['config']} leads, with"
    elif fresh:
        opening = f"{best['config']} is the best of the {len(ranking):,} that ran again, with"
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
        same = "all count as" if best["failed"] else "all gave"
        basis = f"{whose}he {seeds} {same} the same score, which shows no spread and so gives no interval."
    else:
        basis = f"{whose}he scores are too large to give an interval."
    return f"{'So far, ' * findings.unfinished}{opening} {figure}. {basis}"


def _rivals(findings: "Findings") -> str:
    ranking, best = findings.ranking, findings.best
    worse, failed = ((ranking["verdict"] == verdict).sum() for verdict in ("worse", "failed"))
    noun = "confirmed configuration" if findings.stage == "confirm" else "configuration"
    rivals = _open_rivals(findings)["config"].tolist()
    groups = [_names(rivals)] if rivals else []
    if dropped := len(findings.tied) - len(rivals) - len(_former_ahead(findings)):
        groups.append(f"{count(dropped, 'configuration')} that the race dropped")
    sentences = [f"These runs can't tell {best} from {', nor from '.join(groups)}."] if groups else []
    if worse:
        subject = f"{count(worse, 'other ' + noun)} {'is' if worse == 1 else 'are'}"
        sentences.append(f"{subject} worse, at the 5% level and allowing for the number of comparisons.")
    if failed:
        sentences.append(f"{count(failed, noun)} had no good run.")
    searched = findings.rankings["search"]
    if left := (searched["verdict"].isin(["best", "tied"]) & ~searched["config"].isin(ranking["config"])).sum():
        sentences.append(
            f"The search had not ruled out {left:,} more, which {'has' if left == 1 else 'have'} no fresh runs."
        )
    return " ".join(sentences)


def _open_rivals(findings: "Findings") -> pd.DataFrame:
    """The ties, but for those that a race dropped: their few seeds say little of how many more it would take."""
    ranking = findings.ranking
    dropped = list(findings.results.dropped) if findings.stage == "search" else []
    return ranking[(ranking["verdict"] == "tied") & ~ranking["config"].isin(dropped + _former_ahead(findings))]


def _former_ahead(findings: "Findings") -> list[str]:
    """Former finalists that did better than the first. They rank last, and no test asks whether they are better."""
    ranking, finalists = findings.ranking, findings.results.finalists
    if findings.stage != "confirm" or not finalists:
        return []
    ahead = (ranking["verdict"] == "tied") & (ranking["behind"] < 0)
    return ranking["config"][ahead & ~ranking["config"].isin(finalists)].tolist()


def _seeds(findings: "Findings") -> str:
    ties = _open_rivals(findings)
    if ties.empty:
        return ""
    known = ties.dropna(subset="seeds_needed")
    if known.empty:
        if (ties["test"] == "none").all():
            return "It takes at least two seeds of each to see the spread, and so to say how many would settle that."
        return "These scores show no spread, so they can't say how many seeds would settle that."
    sentences = []
    near = known[known["seeds_needed"] <= PRACTICAL_SEEDS]
    far = known.drop(near.index)["config"].tolist()
    if len(near):
        rivals = _names(near["config"].tolist()) if len(near) <= 3 else f"{len(near):,} of these"
        goal = "settle that" if len(near) == len(findings.tied) else f"tell it from {rivals}"
        need, have = rough(near["seeds_needed"].max()), min(near["seeds"].min(), findings.ranking["seeds"][0])
        text = f"About {count(need, 'seed')} of each, {need - have:,} more than now, would probably {goal}"
        half = rough(np.quantile(near["seeds_needed"], 0.5, method="inverted_cdf"))
        text += f"; {half:,} would do for half of them." if len(near) > 3 and half < need else "."
        sentences += [text, POWER]
    if far:
        subject = f"{_names(far)} {'is' if len(far) == 1 else 'are'}"
        sentences.append(f"{subject} so close to it that over {PRACTICAL_SEEDS:,} seeds of each would be needed.")
    return " ".join(sentences)


def _bias(findings: "Findings") -> str:
    results, tried = findings.results, findings.rankings["search"]["good_mean"].count()
    if findings.stage == "confirm":
        return " ".join(filter(None, [_against_search(findings), unbiased(findings)]))
    if results.raced:
        return (
            "The search was a race, which gave more seeds to what did well. Its means are biased, the leader's in its "
            "favour, and its intervals and tests are only a guide. Only fresh seeds give an unbiased figure."
        )
    best = findings.ranking.iloc[0]
    if tried > 1 and (best["seeds"] == 1 or pd.notna(best["low"])):
        return (
            f"The best of {tried:,} noisy results tends to look better than it is. "
            "Only fresh seeds give an unbiased figure for it."
        )
    return ""


def _against_search(findings: "Findings") -> str:
    best = findings.confirmation.iloc[0]
    if pd.isna(best["search_mean"]):
        return ""
    stated = f"{best['config']} at {number(best['search_mean'], best['high'] - best['low'])}"
    if findings.changed:
        hosts = f" on {listing(hosts_of(findings.runs, 'search'))}" if findings.changed == "host" else ""
        between = "hosts" if findings.changed == "host" else f"two stages, which differ in {findings.changed},"
        text = f"The search{hosts} put {stated}, so the gap between the {between} is {number(best['gap'])}."
    elif best["overstated"] == 0:
        text = f"The search also put {stated}."
    else:
        verb = "overstated" if best["overstated"] > 0 else "understated"
        text = (
            f"The search put {stated}; going by the fresh seeds, that {verb} it by {number(abs(best['overstated']))}."
        )
    finalists = findings.results.finalists
    if not best["finalist"]:
        text += " It was confirmed before the search was extended, and is no longer a finalist."
    if earlier := _former_ahead(findings):
        text += f" {listing(earlier)}, confirmed before the search was extended and no longer a finalist, did better."
    if finalists and finalists[0] != best["config"]:
        text += f" The search's own first pick was {finalists[0]}."
    leader = findings.rankings["search"]["config"][0]
    if leader not in [*finalists, *findings.ranking["config"]]:
        text += f" {leader} now leads the search, and has no fresh runs."
    return text


def _new_run(findings: "Findings") -> str:
    best = findings.ranking.iloc[0]
    if pd.isna(best["run_low"]):
        return ""
    low, high = (number(best[name], best["run_high"] - best["run_low"]) for name in ("run_low", "run_high"))
    text = f"A colleague who runs {best['config']} once, on a new seed, can expect {low} to {high} (95% interval)"
    text += ", unless that run fails." if best["failed"] else "."
    return text + " Its scores don't look normal, so take that as rough." * bool(best["normal_p"] < 0.05)


def _repeats(findings: "Findings") -> str:
    """How far runs of the same seed agree, pooled over the stage."""
    runs = findings.runs
    good = runs[(runs["stage"] == findings.stage) & (runs["status"] == "ok") & runs["excluded"].isna()]
    scores = good[good.duplicated(["config", "seed"], keep=False)].groupby(["config", "seed"], sort=False)["score"]
    if not scores.ngroups:
        return ""
    if (scores.nunique() == 1).all():
        return "Good runs of the same configuration and seed gave identical scores."
    sd = np.sqrt(np.average(scores.var(), weights=scores.size() - 1))
    size = f", with a standard deviation of {number(sd)}" if np.isfinite(sd) else ""
    return f"Runs of the same configuration and seed differ{size}. A seed's repeats count as one seed."


def _names(names: list[str]) -> str:
    """As many as can be read at a glance."""
    return listing(names, max(3, int((np.cumsum([len(name) + 2 for name in names]) <= ROOM).sum())))


def _claims(findings: "Findings") -> Iterator[str]:
    claims = findings.claims
    if len(claims) == 1:
        claim = claims.iloc[0]
        noun = "confirmation run" if claim["stage"] == "confirm" else "run"
        text = f"{claim['met']:,} of the {count(claim['runs'], noun)} of {claim['config']} met its claim"
        chance = "These runs don't show the spread that would give the chance of a new one doing so."
        if pd.notna(claim["chance"]):
            chance = f"The chance that one new run does is {percent(claim['chance'])}."
        yield f"{text} of {number(claim['claim'])}. {chance}"
    elif len(claims):
        text = (
            f"{claims['met'].sum():,} of the {count(claims['runs'].sum(), 'run')} met their claim, in "
            f"{(claims['met'] > 0).sum():,} of the {len(claims):,} configurations that have one."
        )
        if (claims["stage"] == "confirm").any():
            text += " For a confirmed configuration, only its fresh runs are counted."
        if unlikely := claims["config"][claims["chance"] < 0.05].tolist():
            text += f" One new run has under a 5% chance of meeting it for {listing(unlikely)}."
        yield text
