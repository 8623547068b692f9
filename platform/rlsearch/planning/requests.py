"""The runs that a plan asks for, and waits for.

A plan is a generator. It yields a request for each missing run, and None while it waits for results. It only ever
waits for a fixed set of runs, so what it decides doesn't depend on the order in which they end.
"""

from collections.abc import Iterable, Iterator
from itertools import product

from rlsearch.planning.experiment import Experiment
from rlsearch.planning.outcomes import Outcomes
from rlsearch.planning.searchers.base import Configs
from rlsearch.runs.record import JobKey, RunKey, RunRequest
from rlsearch.runs.seeds import run_seed

Plan = Iterator[RunRequest | None]


class Requests:
    def __init__(self, experiment: Experiment, outcomes: Outcomes) -> None:
        self._experiment, self._tasks, self.outcomes = experiment, experiment.tasks, outcomes
        self.done = outcomes.finished
        self.asked: set[RunKey] = set()
        self.configs: Configs = {}
        """A configuration must be here before its runs are asked for."""
        self.dropped: dict[str, str] = {}
        """The configurations that a race gives no more seeds, each with the reason."""
        self.finished = 0
        """How many of those asked for have a result."""

    def keys(self, algorithm: str, names: Iterable[str], stage: str, seeds: int) -> Iterator[RunKey]:
        """The first `seeds` of each configuration, on every task."""
        search, names = self._experiment.search, list(names)
        numbers = [run_seed(search.seed, stage, index) for index in range(seeds)]
        runs = list(product(numbers, range(search.repeats), self._tasks))
        if any(self._experiment.jobs[JobKey(stage, task, algorithm)].host.device for task in self._tasks):
            # Seed by seed across configurations, so that drift in the device favours none.
            return (RunKey(name, stage, *run, algorithm) for run in runs for name in names)
        return (RunKey(name, stage, *run, algorithm) for name in names for run in runs)

    def ask(self, keys: Iterable[RunKey]) -> Plan:
        for key in keys:
            if key not in self.asked:
                self.asked.add(key)
                if key in self.done:
                    self.finished += 1
                else:
                    yield RunRequest(key, self.configs[key.config])

    def wait(self, keys: Iterable[RunKey]) -> Plan:
        for key in keys:
            while key not in self.done:
                yield None


def side_by_side(plans: Iterable[Plan]) -> Plan:
    """A request from each in turn. It waits only while they all do."""
    going = list(plans)
    while going:
        waiting = True
        for plan in going.copy():
            try:
                request = next(plan)
            except StopIteration:
                going.remove(plan)
                continue
            if request:
                waiting = False
                yield request
        if waiting and going:
            yield None
