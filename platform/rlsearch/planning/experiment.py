"""A checked search together with its searcher: all that is known before the first run."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rlsearch import catalog
from rlsearch.errors import InputError
from rlsearch.planning.race import budget_of
from rlsearch.planning.searchers.base import Searcher
from rlsearch.spec import usercode
from rlsearch.spec.checks import CheckedSearch, check_search
from rlsearch.spec.search import MAX_RUNS, Search
from rlsearch.study.names import identity

MEMORY_UNIT = 2**27


@dataclass
class Experiment(CheckedSearch):
    searcher: Searcher

    @property
    def budget(self) -> dict[str, int]:
        """The most runs that each stage makes."""
        search, configs = self.search, self.searcher.count
        seeds = budget_of(search.race, configs, search.seeds) if search.race else configs * search.seeds
        budget = {"search": seeds * search.repeats}
        if search.confirm:
            budget["confirm"] = min(search.confirm.top, configs) * (search.confirm.seeds or 0) * search.repeats
        return budget

    def resources(self, stage: str, params: dict[str, Any]) -> dict[str, float]:
        """What one run asks of Ray."""
        job = self.jobs[stage]
        asked: dict[str, float] = {"CPU": 1}
        with suppress(InputError):  # A proposal whose values don't go together fails as a run, not here.
            checked = job.params(params)
            memory = job.algorithm.memory(checked, *self.spaces[stage], job.steps)
            asked = {"memory": _in_units(memory), **job.algorithm.resources(checked)}
        asked = {**asked, **self.search.resources}
        return {name: amount for name, amount in asked.items() if amount}


def _in_units(memory: int) -> int:
    """A worker serves only runs that ask for the same, so most ask for nothing, and the rest for whole units."""
    return math.ceil(memory / MEMORY_UNIT) * MEMORY_UNIT if memory > MEMORY_UNIT / 2 else 0


def prepare(search: Search, base: Path) -> Experiment:
    """Raises InputError for whatever is wrong with `search`. `base` is where its relative paths start."""
    checked = check_search(search, base)
    job = checked.jobs["search"]
    with usercode.inside(job.folder):
        searcher = searcher_class(checked.search.searcher)(checked.search, checked.space, job.load)
        experiment = Experiment(**vars(checked), searcher=searcher)
        if (runs := sum(experiment.budget.values())) > MAX_RUNS:
            raise InputError(f"that is {runs:,} runs, and a study holds at most {MAX_RUNS:,}")
        examples = searcher.examples()
    _require_distinct_without_secrets(experiment)
    experiment.check_fit(examples)
    return experiment


def _require_distinct_without_secrets(experiment: Experiment) -> None:
    """Named configurations that a study couldn't tell apart would be ranked as one."""
    seen: dict[Hashable, tuple[str, dict[str, Any]]] = {}
    for name, params in experiment.searcher.known().items() if experiment.searcher.named else ():
        first, its_params = seen.setdefault(identity(experiment.secrets.hide(params)), (name, params))
        if differing := [key for key, value in params.items() if value != its_params[key]]:
            raise InputError(
                f"configs: {first} and {name} differ only in {differing[0]}, which looks like a secret, and a study "
                "keeps none. If it is no secret, give it another name"
            )


def searcher_class(name: str) -> type[Searcher]:
    return resolve_name(catalog.SEARCHERS[name].home)
