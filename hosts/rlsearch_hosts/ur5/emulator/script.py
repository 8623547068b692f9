"""Reading the three URScript commands that the task needs."""

import math
import re
from typing import NamedTuple

_CALL = re.compile(r"\s*(speedj|movej|stopj)\s*\(\s*(?:(?:qd?\s*=\s*)?\[([^\]]*)\]\s*,?)?([^()]*)\)\s*")
_ARGUMENTS = {"speedj": ("a", "t"), "movej": ("a", "v", "t", "r"), "stopj": ("a",)}
_DEFAULTS = {"speedj": {}, "movej": {"a": 1.4, "v": 1.05}, "stopj": {}}


class Command(NamedTuple):
    name: str
    values: tuple[float, ...]
    """Speeds for `speedj`, angles for `movej`, and zeros for `stopj`."""
    acceleration: float
    speed: float = 0.0
    duration: float = 0.0

    @property
    def is_sound(self) -> bool:
        finite = len(self.values) == 6 and math.isfinite(sum((*self.values, *self[2:])))
        return finite and self.acceleration > 0 and (self.name != "movej" or self.speed > 0)

    def __str__(self) -> str:
        """As a line that `parse` reads."""
        values = "" if self.name == "stopj" else f"{list(self.values)}, "
        return f"{self.name}({values}a={self.acceleration}{f', v={self.speed}' * (self.name == 'movej')})"


def stop(acceleration: float) -> Command:
    return Command("stopj", (0.0,) * 6, acceleration)


def parse(line: str) -> Command | None:
    """None for a line that isn't one of ours or wouldn't compile, which changes nothing."""
    if not (call := _CALL.fullmatch(line)):
        return None
    name, numbers, rest = call.groups()
    try:
        values = (0.0,) * 6 if name == "stopj" else tuple(map(float, (numbers or "").split(",")))
        given = dict(_DEFAULTS[name])
        for i, argument in enumerate(rest.split(",") if rest.strip() else ()):
            key, _, value = argument.rpartition("=")
            given[key.strip() or _ARGUMENTS[name][i]] = float(value)
        command = Command(name, values, given["a"], given.get("v", 0.0), given.get("t", 0.0))
    except (ValueError, LookupError):
        return None
    return command if command.is_sound and math.isfinite(sum(given.values())) else None
