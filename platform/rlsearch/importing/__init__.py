"""`import_results`: a study from results that were made elsewhere."""

import json
import shlex
import sqlite3
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd
from rich.console import Console

from rlsearch.errors import InputError, SearchError, suggest
from rlsearch.importing.found import Found
from rlsearch.importing.reading import FORMATS, Options, read
from rlsearch.provenance import provenance
from rlsearch.record import RunKey
from rlsearch.standings import show_standings, standings
from rlsearch.study.reader import Launch, Study
from rlsearch.study.schema import DATABASE
from rlsearch.study.writer import StudyWriter
from rlsearch_analysis.phrases import count, listing

__all__ = ["import_results"]

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def import_results(
    path: str | Path,
    out: str | Path | None = None,
    *,
    format: str | None = None,
    objective: str | None = None,
    mode: str = "max",
    tag: str | None = None,
    runs: str | None = None,
    decimal: str | None = None,
    unpaired: bool = False,
    quiet: bool = False,
) -> pd.DataFrame:
    """Make a study in `out` from a table of scores or a folder of logs, and return its ranking.

    The arguments are the flags of `platform import`. The ranking's `attrs["notes"]` say what was left out or assumed.
    Raises InputError before anything is written.
    """
    source = Path(path).expanduser()
    folder = Path(out).expanduser() if out is not None else Path("studies", source.resolve().stem)
    mark = _MARKS.get(_choice("decimal", decimal, _MARKS) or "")
    format, runs = _choice("format", format, FORMATS), _choice("runs", runs, ("files", "folders"))
    if tag is not None and format not in (None, "tensorboard"):
        raise InputError("--tag is for TensorBoard's event files")
    settings = {"imported": source.resolve().name, "mode": _choice("mode", mode, ("max", "min"))}
    found = read(source, Options(format, objective, tag, runs, mark))
    found.settings = {**settings, "format": found.format, "objective": found.objective, **found.settings}
    found.paired &= not unpaired
    store(found, folder)

    with Study(folder) as study:
        results = study.results(curves=False)
    console = Console(quiet=quiet, highlight=False, markup=False, emoji=False, soft_wrap=True)
    sizes = [f"{name} ({size})" for name, size in Counter(record.key.config for record in found.records).items()]
    what = f"{count(len(found.records), 'run')} of {count(len(sizes), 'configuration')}"
    console.print(f"Imported {what} into {folder}: {listing(sizes, 20)}.", *found.notes, sep="\n")
    show_standings(console, results)
    console.print(f"\nNext: platform report {shlex.quote(str(folder))}")
    ranking = standings(results)
    ranking.attrs = {"notes": found.notes}
    return ranking


def store(found: Found, folder: Path) -> None:
    """Write the study. One that was imported from the same source is brought up to date; its earlier runs stay."""
    if (folder / DATABASE).exists():
        with Study(folder) as study:
            if study.settings and study.settings.get("imported") != found.settings["imported"]:
                origin = study.settings.get("imported", "a search")
                raise InputError(f"{folder}: holds another study, from {origin}. Give another --out")
    try:
        with StudyWriter(folder) as writer:
            reasons = _take_exclusions(writer)
            writer.start_over()
            writer.begin(Launch(found.settings, {}, {**provenance(), "notes": found.notes}))
            writer.add_configs(found.configs)
            writer.add_runs(found.records)
            writer.remember(paired=found.paired, planned=len(found.records))
            for position, record in enumerate(found.records):
                if reason := found.excluded.get(position) or reasons.get(_identity(record.key, record.details)):
                    writer.exclude(record.key, reason)
    except (sqlite3.Error, OSError) as error:
        raise SearchError(f"{folder}: {error}") from error


def _take_exclusions(writer: StudyWriter) -> dict[object, str]:
    """A new file can change the runs' numbers, so the user's exclusions go with their files."""
    query = """SELECT config, stage, seed, repeat, details, reason
               FROM runs JOIN exclusions USING (config, stage, seed, repeat) WHERE latest"""
    reasons = {}
    for *key, details, reason in writer.db.execute(query).fetchall():
        reasons[_identity(RunKey(*key), json.loads(details))] = reason
        writer.exclude(RunKey(*key), None)
    return reasons


def _identity(key: RunKey, details: dict) -> object:
    return details["files"][0] if "files" in details else key


def _choice(flag: str, given: str | None, known: Collection[str]) -> str | None:
    if given is not None and given.lower() not in known:
        raise InputError(f"--{flag}: unknown value '{given}'. {suggest(given, known)}")
    return given and given.lower()
