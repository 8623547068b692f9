"""The ranking, and the confirmation of its top."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rlsearch_analysis.answer import unbiased
from rlsearch_analysis.confirmation import hosts_of
from rlsearch_analysis.findings import Findings
from rlsearch_analysis.page import ACCENT, GREY, Block, Folded, Plot, Table, Text, label
from rlsearch_analysis.phrases import count, listing, probability

STANDINGS = {"best": "best", "tied": "may be best", "worse": "worse", "failed": "no good run"}


def ranking(findings: Findings) -> list[Block]:
    table, results = findings.rankings["search"], findings.results
    if table.empty:
        return []
    blocks: list[Block] = []
    if findings.stage == "confirm":
        blocks.append(Text("These are the search's own figures. Those at the top were picked for doing well here."))
    if results.raced:
        text = (
            "The search was a race. A configuration that did badly on its first seeds got no more, so these means are "
            "biased, and the intervals and tests take no account of that. The dropped come last, by how far they got."
        )
        blocks.append(Text(text, "caution"))
    blocks += _ranking_tables(findings, "search")
    if results.dropped:
        dropped = pd.DataFrame(results.dropped.items(), columns=["Configuration", "Why it was dropped"])
        blocks.append(
            Folded(f"{count(len(dropped), 'configuration')} dropped by the race", [Table("dropped", dropped)])
        )
    return blocks


def confirmation(findings: Findings) -> list[Block]:
    table, changed = findings.confirmation, findings.changed
    if table.empty:
        return []
    text = "These configurations ran again on seeds that the search never saw."
    blocks: list[Block] = [Text(f"{text} {unbiased(findings)}" if findings.stage == "confirm" else text)]
    blocks += _ranking_tables(findings, "confirm")
    if table["search_mean"].isna().all() or table["mean"].isna().all():
        return blocks

    name, heading = ("gap", "Gap") if changed else ("overstated", "Overstated by")
    stages = ["Search", "Confirmed"]
    caption = "How much better the search's mean was than the confirmed one. Below zero, the search understated it."
    if changed:
        caption = (
            f"The stages differ in {changed}. The gap is the confirmed mean less the search's; "
            "it includes whatever luck got a configuration picked."
        )
    if changed == "host":
        hosts = [listing(hosts_of(findings.runs, stage)) for stage in ("search", "confirm")]
        stages = [f"{stage} on {host}" for stage, host in zip(stages, hosts, strict=True)]
    columns = {"config": "Configuration", "search_rank": "Search rank", "search_mean": stages[0], "mean": stages[1]}
    columns |= {name: heading, f"{name}_low": "95% from", f"{name}_high": "to"}
    shown = table[list(columns)].rename(columns=columns)
    top = table.head(30)

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(top))
        axes.hlines(places, top["low"], top["high"], color=ACCENT)
        axes.plot(top["search_mean"], places - 0.2, "o", color=GREY, markerfacecolor="white", label=label(stages[0]))
        axes.plot(top["mean"], places, "o", color=ACCENT, label=label(stages[1]))
        axes.set_yticks(places, [label(config, 18) for config in top["config"]])
        axes.set(ylim=(len(top) - 0.5, -0.7), xlabel=label(findings.results.objective))
        axes.grid(axis="x")
        figure.legend(loc="outside upper right", ncols=2)

    size = (4.6, 1.1 + 0.3 * len(top))
    return [
        *blocks,
        Text("The gap between the hosts" if changed == "host" else "Against the search", "heading"),
        Table("search-against-confirmation", shown, caption, {"Search rank": "{:.0f}".format}),
        Plot("confirmation", draw, "Confirmed means with their 95% intervals, and the search's means.", size),
    ]


def _ranking_tables(findings: Findings, stage: str) -> list[Block]:
    table, results = findings.rankings[stage], findings.results
    prefix = "confirmed-" * (stage == "confirm")
    standing = table["verdict"].map(STANDINGS)
    if (table["verdict"] == "tied").any():
        standing[0] = "leads" if table["mean"][0] != table["mean"][1] else STANDINGS["tied"]
    if stage == "search":
        standing = standing.mask(table["config"].isin(list(results.dropped)), standing + "; dropped")
    else:
        standing = standing.mask(~findings.confirmation["finalist"], standing + "; no longer a finalist")
    mean = "Raced mean" if results.raced and stage == "search" else "Mean"
    columns = {"place": "#", "config": "Configuration", "mean": mean, "low": "95% from", "high": "to"}
    columns |= {"standing": "Standing", "median": "Median", "iqm": "IQM", "seeds": "Seeds"}
    if (table["runs"] != table["seeds"]).any():
        columns["runs"] = "Runs"
    if table["failed"].any():
        columns |= {"failed": "Failed", "good_mean": "Mean of good runs"}
    shown = table.assign(place=table.index + 1, standing=standing)[list(columns)].rename(columns=columns)
    caption = (
        f"{results.objective}, {'lower' if results.mode == 'min' else 'higher'} being better, with Student t intervals "
        "over seeds. Shaded rows can't be told from the best. IQM is the mean of the middle half."
    )
    contending = set(table.index[table["verdict"].isin(["best", "tied"])])
    blocks: list[Block] = [Table(f"{prefix}ranking", shown, caption, highlight=contending)]
    if len(table) > 1 and table["verdict"][0] == "best":
        columns = {"config": "Configuration", "behind": "Behind by", "test": "Test", "p": "Corrected p"}
        columns |= {"chance_better": "Chance that its run wins", "seeds_needed": "Seeds to settle it"}
        caption = (
            "The test is paired where seeds are shared, and corrected both for the number of comparisons and for the "
            "leader having been picked from these runs. A single seed can't be tested."
        )
        formats = {
            "Corrected p": probability,
            "Chance that its run wins": "{:.0%}".format,
            "Seeds to settle it": lambda seeds: f"{seeds:,.0f}" if np.isfinite(seeds) else "over a million",
        }
        against = Table(f"{prefix}against-the-best", table[1:][list(columns)].rename(columns=columns), caption, formats)
        blocks.append(Folded(f"Each against {table['config'][0]}", [against]))
    return blocks
