"""`platform compare`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rlsearch


def command(
    a: Annotated[str, Argument(metavar="A", help="DIR:CONFIG, or a study's folder for its best configuration.")],
    b: Annotated[str, Argument(metavar="B", help="The same, or the name of a configuration in A's study.")],
    study: Annotated[Path | None, Option(metavar="DIR", help="The study in which to look up bare names.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Compare two configurations or studies: the difference, its interval, and how often a run of A beats one of B."""
    from rlsearch_analysis.findings import strict

    table = rlsearch.compare(a, b, study)
    if as_json:
        asked, *shared = strict(table)
        print(json.dumps(asked | {"answer": table.attrs["answer"], "shared": shared}, indent=2, allow_nan=False))
        return
    print("\n\n".join(table.attrs["answer"]))
    if len(table) > 1:
        shared = table[1:].rename(columns={"a": "config"})
        columns = ["config", "mean_a", "mean_b", "difference", "low", "high", "corrected_p"]
        print(f"\n{shared[columns].to_string(index=False, na_rep='-', float_format='{:.5g}'.format)}")
