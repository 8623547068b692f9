"""The results that the planner's decisions rest on."""

from collections.abc import Collection, Iterable, Mapping

from rlsearch.runs.record import RunKey
from rlsearch.runs.scores import FALLBACK, has_own_score


class Outcomes:
    """The objective of each finished run."""

    def __init__(self, objective: str, stored: Iterable[tuple[RunKey, Mapping[str, float]]]) -> None:
        self._objective = objective
        self._values: dict[RunKey, float | None] = {}
        self._fallbacks: dict[RunKey, float] = {}
        self._with_own_score: set[RunKey] = set()
        self._decided_on_own_score = False
        for key, scores in stored:
            self.add(key, scores)

    def add(self, key: RunKey, scores: Mapping[str, float]) -> None:
        """A run that failed or diverged has no scores."""
        self._values[key] = scores.get(self._objective)
        if self._objective == "score" and has_own_score(scores):
            self._with_own_score.add(key)
        elif self._objective == "score" and FALLBACK in scores:
            self._fallbacks[key] = scores[FALLBACK]

    @property
    def finished(self) -> Collection[RunKey]:
        return self._values.keys()

    def so_far(self, key: RunKey) -> float | None:
        """One run's objective, as the study would show it now."""
        return self._meaning(bool(self._with_own_score)).get(key)

    def for_decision(self, keys: Collection[RunKey], excluded: Collection[RunKey]) -> dict[RunKey, float | None]:
        """The objective of each of these finished runs that isn't excluded; None for one that failed or diverged.

        What `score` means follows from the runs that decisions have rested on, not from all that have ended.
        """
        self._decided_on_own_score |= not self._with_own_score.isdisjoint(keys)
        values = self._meaning(self._decided_on_own_score)
        return {key: values.get(key) for key in keys if key not in excluded}

    def _meaning(self, own_score: bool) -> Mapping[RunKey, float | None]:
        return self._values if own_score or self._objective != "score" else self._fallbacks
