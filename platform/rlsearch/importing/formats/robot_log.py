"""The logs of Lynnerup et al. (2019): a file for each run, whose `Reward` is already the rolling mean."""

import math
import re
from pathlib import Path

from rlsearch.importing.files import LeftOut
from rlsearch.importing.formats.text import has_columns, read_written, without_cut_row
from rlsearch.importing.found import Log, RunFiles
from rlsearch.importing.sheet import Names, Sheet, find_header
from rlsearch.runs.record import Series

NAMES: Names = {"episode": ["episode"], "step": ["step"], "reward": ["reward"]}
RETURN = "Reward"


def recognises(file: Path) -> bool:
    return has_columns(file, NAMES)


def read(file: Path, decimal: str | None) -> Log:
    """The rows before the first mean have no reward. A later one without means divergence."""
    log = Log(file, {})
    text = read_written(file, log.notes)
    header = find_header(text, NAMES)
    sheet = Sheet(without_cut_row(file, text, header, log.notes), header, decimal)
    step, reward = sheet.places["step"], sheet.places["reward"]
    points: list[tuple[int, float]] = []
    for row in sheet.rows:
        at, value = sheet.whole(row, step), sheet.number(row, reward)
        if points and at < points[-1][0]:
            raise sheet.fault(row, step, "is below the one before. A file holds one run, in order")
        if value is None and any(math.isfinite(earlier) for _, earlier in points):
            raise sheet.fault(row, reward, "is not a number")
        points.append((at, math.nan if value is None else value))
    if points:
        log.curves[RETURN] = Series.of(*zip(*points, strict=True))
    return log


def runs_in(logs: list[Log], left_out: LeftOut) -> list[RunFiles]:
    """The logger names a file after the time, so only a name that numbers the run says more than its folder."""
    numbered = re.compile(r"(?i)seed\W?\d|(^|_|run-?)\d{1,9}$")
    return [RunFiles([log], log.file.stem if numbered.search(log.file.stem) else "run") for log in logs]
