"""Asks what the study still lacks. Starting, resuming, extending and confirming are all this one step."""

from rlsearch.planning.confirmation import Confirmation
from rlsearch.planning.experiment import Experiment
from rlsearch.planning.outcomes import Outcomes
from rlsearch.planning.requests import Plan, Requests, side_by_side
from rlsearch.planning.search_stage import SearchStage
from rlsearch.runs.record import RunKey, RunRecord, RunRequest
from rlsearch.study import decisions
from rlsearch.study.writer import StudyWriter


class Planner:
    def __init__(self, experiment: Experiment, study: StudyWriter, retry_failed: bool = False) -> None:
        self._experiment, self._search, self._study = experiment, experiment.search, study
        self.outcomes = Outcomes(str(self._search.objective), study.outcomes(retry_failed))
        self._requests = Requests(experiment, self.outcomes)
        self.configs = self._requests.configs
        self._stages = [SearchStage(each, experiment, study, self._requests) for each in experiment.algorithms.values()]
        self._budget = experiment.budget
        self._plan = self._steps()
        self._next: RunRequest | None = None
        self._ended = False
        self.on_device = False
        """Whether the runs now being handed out are a device's."""
        study.remember(planned=self.total + self._unplanned())

    @property
    def total(self) -> int:
        return sum(self._budget.values())

    @property
    def finished(self) -> int:
        """How many of the plan's runs have a result."""
        return self._requests.finished

    def peek(self) -> RunRequest | None:
        """The next run to make; None while the plan waits for results, and after its end."""
        if self._next is None and not self._ended:
            try:
                self._next = next(self._plan)
            except StopIteration:
                self._ended = True
        return self._next

    def take(self) -> RunRequest | None:
        request, self._next = self.peek(), None
        if request:
            self.on_device = self.uses_device(request.key)
        return request

    def uses_device(self, key: RunKey) -> bool:
        return self._experiment.jobs[key.job].host.device is not None

    @property
    def exhausted(self) -> bool:
        """Whether every run has been handed out."""
        return self.peek() is None and self._ended

    def record(self, record: RunRecord) -> None:
        if record.status != "interrupted":
            self.outcomes.add(record.key, record.scores)
            self._requests.finished += 1

    def _steps(self) -> Plan:
        search, requests = self._search, self._requests
        yield from side_by_side(stage.plan() for stage in self._stages)
        searched = self._budget["search"] = len(requests.asked)
        self._study.remember(dropped=requests.dropped)
        if not search.confirm:
            self._study.remember(finalists=[], planned=len(requests.asked.union(requests.done)))
            self._study.forget(decisions.SEARCH_RANGES)
            return
        yield from requests.wait(requests.asked)
        confirmation = Confirmation(search, search.confirm, self._stages, self._study, requests)
        fresh = confirmation.first_round()
        planned = len(requests.asked.union(requests.done, fresh))
        if search.decide:  # Until the comparisons are settled, the last round may be needed.
            planned = max(planned, searched + self._budget["confirm"])
        else:
            self._budget["confirm"] = len(fresh)
        notes = {"finalists": list(confirmation.finalists), decisions.SEARCH_RANGES: confirmation.ranges}
        self._study.remember(planned=planned, **notes)
        yield from confirmation.plan()
        self._budget["confirm"] = len(requests.asked) - searched
        self._study.remember(planned=len(requests.asked.union(requests.done)))

    def _unplanned(self) -> int:
        """The stored runs that are no part of the search stage. Which confirmations are still wanted shows later."""
        plans = [stage.planned() for stage in self._stages]
        return sum(not any(planned(key) for planned in plans) for key in self._requests.done)
