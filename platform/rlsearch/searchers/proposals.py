"""`searcher: optuna`. Questions and answers come in a fixed order, so that going through them again resumes it."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import optuna
from ray.tune.search import sample

from rlsearch import usercode
from rlsearch.definition import Optuna, Search
from rlsearch.errors import InputError, suggest
from rlsearch.nesting import flatten
from rlsearch.searchers.base import Configs, Searcher, sample_name
from rlsearch.searchers.draws import draw
from rlsearch.space import Space
from rlsearch.validation import within

_EXAMPLES = 30


class Proposals(Searcher):
    def __init__(self, search: Search, space: Space, load: Callable[[str], Any]) -> None:
        super().__init__(search, space)
        if space.grid:
            raise InputError(f"params: {next(iter(space.grid))}: Optuna takes no grid. Use choice")
        if space.computed:
            raise InputError(f"params: {next(iter(space.computed))}: sample_from needs searcher 'random'. Use 'by'")
        if not space.random:
            raise InputError("params: holds no distribution, so Optuna has nothing to propose")
        if not search.samples:
            raise InputError("samples: is required, to say how many configurations Optuna proposes")
        self._settings = search.optuna or Optuna()
        self._load = load
        self._trials: dict[str, optuna.Trial] = {}
        self.lag, self.count = self._settings.lag, len(self.named) + search.samples
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with within("optuna"), usercode.user_errors(None):
            self._ask(self._new_study())  # A sampler that lacks a package or an option says so now.

    def proposals(self) -> Iterator[tuple[str, dict[str, Any]]]:
        self._study = self._new_study()
        for index in range(self.count - len(self.named)):
            name = self._unused(sample_name(index))
            self._trials[name], values = self._ask(self._study)
            # Values that are each in range may still not go together. Such runs fail, and Optuna learns from that.
            params = flatten(values)
            with suppress(InputError):
                params = self.space.complete(values)
            yield name, params

    def tell(self, name: str, score: float | None) -> None:
        state = optuna.trial.TrialState.FAIL if score is None else optuna.trial.TrialState.COMPLETE
        # A sampler that has tried everything calls `study.stop()`, which raises outside `study.optimize`.
        with suppress(RuntimeError):
            self._study.tell(self._trials.pop(name), score, state)

    def examples(self) -> Configs:
        with within("params"):
            drawn = {f"example {i}": draw(self.space, {}, [self.search.seed, i]) for i in range(_EXAMPLES)}
        return {**self.named, **drawn}

    def _new_study(self) -> optuna.Study:
        name = str(self._settings.sampler)
        if ":" in name:
            kind = self._load(name)
        else:
            samplers = {known.lower(): known for known in optuna.samplers.__all__ if known.endswith("Sampler")}
            known = samplers.get(name.lower().removesuffix("sampler") + "sampler")
            if known is None:
                raise InputError(f"sampler: unknown sampler '{name}'. {suggest(name, samplers.values())}")
            kind = getattr(optuna.samplers, known)
        seed = {"seed": self.search.seed} if "seed" in inspect.signature(kind).parameters else {}
        with warnings.catch_warnings(action="ignore"):
            sampler = kind(**{**seed, **self._settings.options})
        return optuna.create_study(sampler=sampler, direction={"max": "maximize", "min": "minimize"}[self.search.mode])

    def _ask(self, study: optuna.Study) -> tuple[optuna.Trial, dict[str, Any]]:
        with warnings.catch_warnings(action="ignore"):
            trial = study.ask()
            return trial, self.space.draw({}, partial(_suggest, trial))


def _suggest(trial: optuna.Trial, label: str, domain: Any) -> Any:
    if isinstance(domain, sample.Categorical):
        return trial.suggest_categorical(label, list(domain.categories))
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        sampler, step = sampler.sampler, sampler.q
    log = isinstance(sampler, sample.LogUniform)
    if isinstance(sampler, sample.Normal):
        raise InputError("Optuna has no normal distribution. Use uniform")
    if isinstance(domain, sample.Integer):
        value = trial.suggest_int(label, domain.lower, domain.upper - (step is None), log=log)
    else:
        value = trial.suggest_float(label, domain.lower, domain.upper, log=log)
    return min(max(round(value / step) * step, step if log else domain.lower), domain.upper) if step else value
