"""One run as its algorithm sees it: a budget, random streams, and a place to put results."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlsearch.record import Series
from rlsearch.seeds import Seeds


class Run:
    """Collects what an algorithm reports.

    The return curve, `average_return` and `final_return` are worked out from the episodes afterwards.
    """

    def __init__(self, steps: int, seed: int, on_progress: Callable[["Run"], None] | None = None) -> None:
        self.steps = steps
        self.seeds = Seeds(seed)
        self.step = 0
        self.scores: dict[str, float] = {}
        self.policy: dict[str, np.ndarray] | None = None
        """The trained policy, as arrays that need no pickle."""
        self.details: dict[str, Any] = {}
        """Further facts to store with the run, as JSON."""
        self._on_progress = on_progress
        self._episodes: list[Series] = []
        self._curves: dict[str, list[Series]] = defaultdict(list)

    def add_episodes(self, ends: ArrayLike, returns: ArrayLike) -> None:
        """Keep finished training episodes: the run's step count when each ended, and its return."""
        self._episodes.append(Series.of(ends, returns))

    def add_points(self, metric: str, steps: ArrayLike, values: ArrayLike) -> None:
        """Extend the curve named `metric`."""
        self._curves[metric].append(Series.of(steps, values))

    def progress(self, step: int) -> None:
        """Say how many steps have been taken, after each batch. Raises if the run has to stop."""
        self.step = int(step)
        if self._on_progress:
            self._on_progress(self)

    @property
    def episodes(self) -> Series:
        return Series.join(self._episodes)

    @property
    def curves(self) -> dict[str, Series]:
        return {metric: Series.join(parts) for metric, parts in self._curves.items()}
