"""The report of a study: a file for each section."""

from rlsearch_analysis.cautions import labels
from rlsearch_analysis.confirmation import hosts_of
from rlsearch_analysis.findings import Findings
from rlsearch_analysis.page import Page, Section, Text
from rlsearch_analysis.phrases import count, listing
from rlsearch_analysis.report import distributions, heat_maps, learning, parameters, problems, recipe, spread, standing
from rlsearch_analysis.scoring import STAGES

__all__ = ["build_report"]


def build_report(findings: Findings) -> Page:
    """The page for what `analyse` found. Call its `write`, `save_figures` or `save_tables`."""
    lead, *rest = findings.answer
    opening = [Text(lead, "lead"), *recipe.winning_parameters(findings), *map(Text, rest)]
    opening += [Text(caution, "caution") for caution in findings.cautions]
    sections = [
        Section("The answer", opening, standing.leaders(findings)),
        Section("Confirmation", standing.confirmation(findings)),
        Section("Ranking", standing.ranking(findings)),
        Section("Claims", distributions.claims(findings)),
        Section("Heat maps", heat_maps.section(findings)),
        Section("Learning curves", learning.section(findings)),
        Section("Every run", spread.section(findings)),
        Section("Parameter effects", parameters.section(findings)),
        Section("Bootstrap and fits", distributions.section(findings)),
        Section("Failures", problems.failures(findings)),
        Section("Outliers", problems.outliers(findings)),
        Section("Repeating this study", recipe.section(findings)),
    ]
    return Page(findings.results.title, sections, _subtitle(findings), labels(findings.runs))


def _subtitle(findings: Findings) -> str:
    runs, algorithm = findings.runs, findings.results.settings.get("algorithm")
    size = f"{count(len(runs), 'run')} of {count(runs['config'].nunique(), 'configuration')}"
    if not algorithm:
        return size
    hosts = listing(list(dict.fromkeys(host for stage in STAGES for host in hosts_of(runs, stage))))
    return f"{algorithm}{f' on {hosts}' if hosts else ''} · {size}"
