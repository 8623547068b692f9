"""`platform import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rlsearch


def command(
    path: Annotated[Path, Argument(help="A CSV of config, seed and score, a log, or a folder of logs.")],
    out: Annotated[Path | None, Option(help="The study's folder. By default, studies/ and the path's name.")] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="robot, monitor, tensorboard, table, progress or evaluations, where a folder holds several.",
        ),
    ] = None,
    objective: Annotated[
        str | None, Option(help="What to rank by: a table's column, or for logs average_return or final_return.")
    ] = None,
    mode: Annotated[str, Option(metavar="max|min", help="Whether higher or lower is better.")] = "max",
    tag: Annotated[
        str | None, Option(help="The learning curve: a TensorBoard scalar, or a progress file's column.")
    ] = None,
    runs: Annotated[
        str | None, Option(metavar="files|folders", help="What one run is. By default, the files themselves tell.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="point|comma", help="The decimal mark, where the file leaves it open.")
    ] = None,
    unpaired: Annotated[
        bool, Option("--unpaired", help="A table's seeds only number the runs, so don't pair comparisons by them.")
    ] = False,
    ranges: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV of task, low and high, by which each task's scores are scaled.")
    ] = None,
    margin: Annotated[
        float | None, Option(help="Call algorithms the same if they are shown to differ by less than this.")
    ] = None,
) -> None:
    """Make a study from results that were made elsewhere, for status, export, report and compare."""
    rlsearch.import_results(
        path,
        out,
        format=format,
        objective=objective,
        mode=mode,
        tag=tag,
        runs=runs,
        decimal=decimal,
        unpaired=unpaired,
        ranges=ranges,
        margin=margin,
    )
