"""A search that chose each run by the results before it: what it chose, and what its model made of them."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Effect(NamedTuple):
    parameter: str
    values: list[Any]
    """The configuration's own is among them."""
    change: list[float]
    """In the mean score, if the parameter alone had that value."""
    error: list[float]
    """The standard deviation of each change."""


@dataclass
class Adaptive:
    chosen: list[tuple[str, int]] = field(default_factory=list)
    """Each configuration and seed that the budget paid for, in the order in which they were chosen."""
    effects: dict[str, list[Effect]] = field(default_factory=dict)
    """Around each algorithm's first pick, once the search has ended."""
    edges: dict[str, dict[str, Literal["low", "high"]]] = field(default_factory=dict)
    """By configuration, the parameters that lie at an end of their range."""
