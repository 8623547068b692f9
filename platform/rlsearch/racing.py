"""A race: seeds go, round by round, to the configurations that may still be best."""

import math

import numpy as np

from rlsearch.definition import Race
from rlsearch.errors import InputError


def budget_of(settings: Race, configs: int, seeds: int) -> int:
    """The most seeds that a race hands out, over all configurations."""
    budget = math.floor(settings.budget * configs * seeds + 1e-9)
    if budget < configs:
        raise InputError(
            f"race: {settings.budget:.0%} of {seeds} seeds is less than one for each configuration. "
            f"Give {math.ceil(1 / settings.budget)} seeds or more, or set race to false"
        )
    return budget


class Racing:
    """Everyone `alive` runs the seeds below `depth`; then `advance` decides the next round."""

    def __init__(self, settings: Race, configs: int, seeds: int) -> None:
        budget = budget_of(settings, configs, seeds)
        self.depth = min(settings.start, budget // configs)
        self.alive = list(range(configs))
        self.dropped: dict[int, str] = {}
        """Why each was dropped, the first to go first."""
        self._seeds = seeds
        self._left = budget - configs * self.depth

    def advance(self, scores: np.ndarray) -> bool:
        """Rank `alive`, drop some, and deepen. False when the race is over.

        `scores` is (configs, seeds), higher being better and a failed seed filled in, NaN where not run.
        """
        means = scores[self.alive, : self.depth].mean(axis=1)
        order = [self.alive[i] for i in np.argsort(-means, kind="stable")]
        keep = self._places()
        if keep < 2:
            self.alive = order
            return False
        for place in range(len(order) - 1, keep - 1, -1):
            self.dropped[order[place]] = (
                f"placed {place + 1} of {len(order)} after {self.depth} seeds, and the best {keep} went on"
            )
        self.alive = order[:keep]
        self._left -= keep
        self.depth += 1
        return True

    def order(self) -> list[int]:
        """Every configuration, best first: the further it came, the better."""
        return [*self.alive, *reversed(self.dropped)]

    def _places(self) -> int:
        """How many get the next seed: what is left of the budget is spread over the rounds to come, as 1 / seeds."""
        shares = 1 / np.arange(self.depth + 1, self._seeds + 1)
        if not len(shares):
            return 0
        return min(len(self.alive), self._left, max(2, round(self._left * shares[0] / shares.sum())))
