"""A failed run's error: what happened and the user's own line, and under those the details."""

import sys
from pathlib import Path

DETAILS = "\nTraceback:\n"
_LONGEST = 2_000


def described(what: str, own_line: tuple[str, int | None, str | None] | None, details: str, *roots: Path | None) -> str:
    """Paths lose their leading folders, `roots` among them, since a study holds no absolute path."""
    text = what if len(what) <= _LONGEST else f"{what[:_LONGEST]}..."
    text += "\n  {}, line {}: {}".format(*own_line) if own_line else ""
    text += DETAILS + details.rstrip() if details else ""
    known = {str(root) for root in (*roots, Path.home(), *sys.path) if root and Path(root).is_absolute()} - {"/"}
    for root in sorted(known, key=len, reverse=True):
        text = text.replace(f"{root}/", "")
    return text


def in_short(error: str) -> str:
    return error.partition(DETAILS)[0]
