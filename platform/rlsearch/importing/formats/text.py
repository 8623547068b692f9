"""What the logs that are text have in common."""

import re
from pathlib import Path

from rlsearch.importing.sheet import Header, Names, find_header, read_text

SUFFIXES = (".csv", ".tsv")


def has_columns(file: Path, names: Names) -> bool:
    return file.suffix.lower() in SUFFIXES and len(find_header(read_text(file, start=True), names).places) == len(names)


def read_written(file: Path, notes: list[str]) -> str:
    """Without the zeros that a file system leaves in the place of what it had not yet written."""
    text = read_text(file)
    if not text.endswith("\0"):
        return text
    notes.append(f"{file} ends in zeros, as when a machine stops. The whole lines before them are read.")
    return text[: text.rfind("\n") + 1]


def without_cut_row(file: Path, text: str, header: Header, notes: list[str]) -> str:
    """A last line that has no end and too few cells is no row."""
    whole, _, last = text.rpartition("\n")
    if not last.strip() or text.count("\n") < header.line:
        return text
    cells = re.sub(r'"[^"]*"', "", last).split(header.separator)
    if not any(header.headings[len(cells) :]) and last.count('"') % 2 == 0:
        return text
    notes.append(cut_off(file))
    return whole


def cut_off(file: Path) -> str:
    return f"{file} ends in the middle of a line, as when a run is killed. The lines before it are read."


def own_name(file: Path, usual: str) -> str:
    """A file's name without its suffix, and without the word that all files of its format have."""
    return re.sub(rf"(?i)[._-]?(?<![a-z])({usual})(?![a-z])", "", file.name.rpartition(".")[0]).strip("._-")
