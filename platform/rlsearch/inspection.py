"""`status` and `export`: looking at a study, also while it runs."""

from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.text import Text

from rlsearch.errors import InputError, suggest
from rlsearch.standings import figure, show_standings, standings
from rlsearch.study import Study, tables

TABLES = ("runs", "curves", "episodes")


def status(folder: str | Path) -> pd.DataFrame:
    """The ranking so far: confirmed finalists first, then the search stage."""
    with Study(folder) as study:
        return standings(study.results(curves=False))


def export(folder: str | Path, table: str = "runs") -> pd.DataFrame:
    """The last attempt of each run (`runs`), its `curves`, or its `episodes`."""
    if table.lower() not in TABLES:
        raise InputError(f"unknown table '{table}'. {suggest(table, TABLES)}")
    with Study(folder) as study:
        if table.lower() == "runs":
            return tables.runs_with_params(study.db, study.settings.get("objective") or "score")
        return {"curves": tables.curves, "episodes": tables.episodes}[table.lower()](study.db)


def show_status(console: Console, folder: str | Path, top: int) -> None:
    with Study(folder) as study:
        results, running, live = study.results(curves=False), study.running, study.live()
    counts = results.runs["status"].value_counts()
    done = len(results.runs) - counts.get("interrupted", 0)
    planned = max(results.planned or 0, done)
    state = "running" if running else "complete" if done == planned else "stopped; the same search command resumes it"
    outcomes = ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none finished"
    console.print(Text(f"{folder}: {done:,} of {planned:,} runs ({outcomes}), {state}"), soft_wrap=True)
    for key, step, note, latest in live:
        facts = [
            f"step {step:,}",
            *(f"{metric} {figure(value)}" for metric, value in latest.items()),
            *filter(None, [note]),
        ]
        console.print(Text(f"  {key.config}, seed {key.seed}: {', '.join(facts)}"), soft_wrap=True)
    show_standings(console, results, top)
