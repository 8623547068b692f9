"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Sequence

__all__ = ["count", "decimals", "listing", "number", "percent", "probability"]

MISSING = "–"


def decimals(size: float) -> int | None:
    """The decimals to show of numbers about this large, or None where powers of ten read better."""
    if size == 0 or 10 <= size < 1e7:
        return 2 if size < 1e4 else 0
    return 3 - math.floor(math.log10(size)) if 1e-3 <= size < 10 else None


def number(value: float, places: int | None = None) -> str:
    """`value` to at least four figures, or with `places` decimals."""
    if math.isnan(value):
        return MISSING
    if places is None:
        places = decimals(abs(value))
    return f"{value:.4g}" if places is None else f"{value:.{places}f}"


def probability(value: float) -> str:
    """A p-value or a chance, never rounded to a flat zero."""
    return "<0.001" if 0 < value < 0.0005 else number(value, 3)


def percent(share: float) -> str:
    """A chance in percent, never rounded to a certainty."""
    if math.isnan(share):
        return MISSING
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def count(how_many: float, noun: str) -> str:
    """`1 run`, `1,200 runs`."""
    return f"{int(how_many):,} {noun}{'' if how_many == 1 else 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 40 more` past `most`."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
