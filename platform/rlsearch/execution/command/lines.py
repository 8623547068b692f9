"""The numbers in what a command prints: `name=value` pairs, or a line of JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rlsearch.runs.record import Series

STEPS = ("global_step", "step", "total_timesteps")
_LONGEST_LINE = 100_000
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_PAIR = re.compile(
    r"""(?<![\w/.@-])([^\W\d][\w/.@-]*)\ ?=\ *
    (?:[\w.]*[(\[]\ *)*                                   # [22.], (22), tensor([22.]) or np.float32(22.0)
    ((?<![(\[])[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?     # 12,000, but not [100,200]
    |[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))
    (?![\w:]|[.,-]\d)                                     # not 10k, 12:30, 1.2.3, 0,5 or 2024-05-01
    (?!\.?[,\ ]+[-+]?\.?\d[^=]*[)\]])                     # nor the first of several in brackets
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Lines:
    """Feed it the output as that comes. A point whose line has no step is at the last one printed."""

    def __init__(self, steps: int) -> None:
        self.step: int | None = None
        self._steps, self._rest = steps, b""
        self._points: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def feed(self, data: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._rest + data)
        self._rest = rest[: _LONGEST_LINE + 1]
        for line in lines:
            if len(line) <= _LONGEST_LINE and (b"=" in line or b"{" in line):
                self._add(numbers_in(line.decode(errors="replace")))

    def take(self) -> dict[str, Series]:
        """The points since the last call."""
        points, self._points = self._points, defaultdict(list)
        return {name: Series.of(*zip(*own, strict=True)) for name, own in points.items()}

    def _add(self, numbers: dict[str, float]) -> None:
        counts = {name: numbers.pop(name) for name in STEPS if name in numbers}
        if self.step is None and counts == {"total_timesteps": self._steps}:
            counts = {}  # The script is printing its settings.
        if counts and 0 <= (count := next(iter(counts.values()))) < 2**63:
            self.step = int(count)
        for name, value in numbers.items():
            self._points[name].append((self.step or 0, value))


def numbers_in(line: str) -> dict[str, float]:
    line = _COLOUR.sub("", line).strip()
    if line.endswith("}") and "{" in line:
        with suppress(ValueError, RecursionError, OverflowError):  # A logger may have put the time before it.
            return dict(_in_json(json.loads(line[line.index("{") :])))
    return {name: float(number.replace(",", "")) for name, number in _PAIR.findall(line)}


def _in_json(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in data.items():
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, dict):
            yield from _in_json(value, f"{prefix}{name}/")
        elif type(value) in (int, float):
            yield prefix + name, float(value)
