"""Chooses the next runs, each a configuration and a seed, from the results so far.

A fifth of the budget goes to configurations spread over the space. From then on a model of all runs (`model.py`) says
what is known, and each run is the one that is likeliest to change the answer (`gain.py`), be it of a new configuration
or of a further seed. In the last quarter, the leader is made to prove itself on several seeds.

What it chooses follows from its arguments and from what it was told, never from the order in which it was told.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rlsearch.planning.adaptive.belief import Belief, means_of
from rlsearch.planning.adaptive.features import Features
from rlsearch.planning.adaptive.gain import most_telling
from rlsearch.planning.adaptive.model import Rows
from rlsearch.planning.adaptive.proposals import Params, Proposals
from rlsearch.planning.adaptive.scores import Reading, targets
from rlsearch.study.names import identity

_FIRST_SHARE, _FEWEST_FIRST, _MOST_FIRST = 0.2, 4, 100
_LAST_SHARE, _PROVING_SEEDS = 0.25, 3
_SHORTLIST, _LEADERS = 64, 8


class Run(NamedTuple):
    config: int
    """Its place in `Method.configs`."""
    seed: int
    """From 0."""


class Method:
    def __init__(self, proposals: Proposals, budget: int, seeds: int, seed: int) -> None:
        self._proposals, self._budget, self._seeds, self._seed = proposals, budget, seeds, seed
        self.configs: list[Params] = []
        self.spent = 0
        self._first = min(max(round(_FIRST_SHARE * budget), _FEWEST_FIRST), _MOST_FIRST, budget)
        """How many runs are made before the model is asked."""
        self._numbers: dict[Hashable, int] = {}
        self._named: list[int] = []
        self._readings: dict[Run, Reading | None] = {}
        """None while the result is awaited."""
        self._used: defaultdict[int, set[int]] = defaultdict(set)
        self._features = Features(proposals.reference)
        self._unlike: list[Params] = []

    def number(self, params: Params) -> int:
        """The configuration's place in `configs`, to which it is added if it is new."""
        number = self._numbers.setdefault(identity(params), len(self.configs))
        if number == len(self.configs):
            self.configs.append(params)
            if not self._features.cover(params):
                self._unlike.append(params)
                self._features = Features([*self._proposals.reference, *self._unlike])
        return number

    def start_from(self, params: Params) -> None:
        """Have this configuration run before any of the method's own."""
        self._named.append(self.number(params))

    def begin(self, run: Run, charged: bool = True) -> None:
        """Note a run that `choose` didn't give here: an earlier choice or, if not `charged`, somebody else's."""
        self._readings[run] = None
        self._used[run.config].add(run.seed)
        self.spent += charged

    def tell(self, run: Run, reading: Reading) -> None:
        self._readings[run] = reading

    def discard(self, run: Run) -> None:
        """In the place of `tell`, for a run from which nothing is to be learnt."""
        self._readings.pop(run, None)

    def choose(self, size: int) -> list[Run]:
        """Begins `size` runs, or at the start all the first ones. None once the budget or the space is used up."""
        batch, size = [], max(size, self._first - len(self._readings))
        with one_thread():
            for params in islice(self._in_order_of_worth(size), min(size, max(self._budget - self.spent, 0))):
                batch.append(self._next_run(self.number(params)))
                self.begin(batch[-1])
        return batch

    def belief(self) -> Belief:
        """There must be a result."""
        told = self._told()
        with one_thread():
            return Belief(self._features, self._rows(list(told)), list(told.values()))

    def ranking(self) -> list[int]:
        """The configurations that have a result, the best first."""
        with one_thread():
            return list(self.belief().worth) if self._told() else []

    def _in_order_of_worth(self, size: int) -> Iterator[Params]:
        """Each is begun before the next is asked for."""
        rng = np.random.default_rng([self._seed, self.spent])
        yield from (self.configs[number] for number in self._named if not self._used[number])
        told = list(self._told().values())
        # While all runs score alike, there is nothing to go on but to look elsewhere.
        informative = bool(told) and np.ptp(targets(told).y) > 0
        untried = (params for params in self._anywhere(rng) if not self._seeds_used(params))
        while (len(self._readings) < self._first or not informative) and (params := next(untried, None)):
            yield params
        if informative:
            yield from self._most_telling(size, rng)
        yield from untried
        while left := [number for number in range(len(self.configs)) if len(self._used[number]) < self._seeds]:
            yield self.configs[min(left, key=lambda number: len(self._used[number]))]

    def _anywhere(self, rng: np.random.Generator) -> Iterator[Params]:
        yield from self._proposals.reference
        yield from self._proposals.at_random(min(self._budget, 1_000), rng)

    def _most_telling(self, size: int, rng: np.random.Generator) -> Iterator[Params]:
        belief = self.belief()
        tried = [self.configs[number] for number in islice(belief.worth, 4 * max(_SHORTLIST, size))]
        new = self._proposals.promising(tried, lambda configs: belief.promise(self._means(configs)), size, rng)
        rows = self._means(pool := [*tried, *new])
        kept = np.flatnonzero((np.arange(len(pool)) < len(tried)) | (rows.config >= len(self.configs)))
        pool, rows = [pool[index] for index in kept], rows.take(kept)
        open_ = np.array([len(self._used.get(config, ())) < self._seeds for config in rows.config.tolist()])
        by_promise = np.argsort(-belief.promise(rows), kind="stable")
        leaders = np.r_[np.arange(min(_LEADERS, len(tried))), belief.mean(rows).argmax()]
        short = np.unique(np.r_[leaders, by_promise[open_[by_promise]][: max(_SHORTLIST, 2 * size)]])
        pool, rows, open_ = [pool[index] for index in short], rows.take(short), open_[short]
        means = belief.mean(rows)

        if self.spent >= (1 - _LAST_SHARE) * self._budget:
            # The answer has to be a configuration that has run, so the model's own favourite gets its chance too.
            enough = min(self._seeds, _PROVING_SEEDS * (2 if belief.targets.lost.any() else 1))
            unproven = (params for params in (tried[0], pool[means.argmax()]) if self._seeds_used(params) < enough)
            yield from islice(unproven, (size + 1) // 2)
        # Where configurations are few, a batch has several of one configuration.
        possible = [
            (index, seed)
            for index in np.flatnonzero(open_)
            for seed in islice(self._free_seeds(int(rows.config[index])), size if len(pool) < _SHORTLIST else 1)
        ]
        if not possible:
            return
        places, seeds = np.array(possible).T
        pending = self._rows([run for run, reading in self._readings.items() if reading is None])
        covariance = belief.posterior.covariance(Rows.join(rows, pending, rows.take(places)._replace(seed=seeds)))
        scored = np.r_[1 - belief.risk(rows), np.ones(len(covariance) - len(means))]
        covariance *= np.outer(scored, scored)
        for index in most_telling(means, covariance, belief.kernel.variances.noise, len(pending.seed)):
            yield pool[places[index]]

    def _free_seeds(self, config: int) -> Iterator[int]:
        """Each configuration starts at another seed. If all began with the same, the search would suit that one."""
        start, used = config % self._seeds, self._used.get(config, ())
        return (seed for seed in chain(range(start, self._seeds), range(start)) if seed not in used)

    def _next_run(self, config: int) -> Run:
        return Run(config, next(self._free_seeds(config)))

    def _seeds_used(self, params: Params) -> int:
        return len(self._used.get(self._numbers.get(identity(params), -1), ()))

    def _told(self) -> dict[Run, Reading]:
        return {run: reading for run, reading in self._readings.items() if reading is not None}

    def _rows(self, runs: Sequence[Run]) -> Rows:
        configs, seeds = np.array(runs, int).reshape(-1, 2).T
        return Rows(self._features.encode([self.configs[number] for number in configs]), configs, seeds)

    def _means(self, configs: Sequence[Params]) -> Rows:
        """Those that are new get numbers of their own, for the time being."""
        numbers = [self._numbers.get(identity(params), len(self.configs) + i) for i, params in enumerate(configs)]
        return means_of(self._features.encode(configs), np.array(numbers))


def batch_size(budget: int) -> int:
    return max(budget // 20, 2)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """The workers need the other cores, and a sum's rounding depends on the number of threads."""
    return _libraries().limit(limits=1)
