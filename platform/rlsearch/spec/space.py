"""The `params` of a search: checked against the algorithm's own, and turned into configurations."""

import itertools
import math
import random
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from rlsearch.errors import InputError, suggest
from rlsearch.runs.nesting import flatten, nest
from rlsearch.runs.validation import explain, instead_of, respell, validate, within
from rlsearch.spec.distributions import (
    LEFT_OUT,
    By,
    Choice,
    Computed,
    Config,
    Distribution,
    Edge,
    Fixed,
    Grid,
    Pick,
    Values,
    parse,
)
from rlsearch.spec.notation import as_data
from rlsearch.spec.scales import quantile
from rlsearch_hosts.parameters import Parameters

_EXAMPLES = 30
_MOST_REFUSALS = 300


class Space:
    """Nested settings go by dotted names here, such as `model.activation`."""

    def __init__(self, params: dict[str, Any], model: type[Parameters]) -> None:
        self._model = model
        self._defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in model.model_fields.items()
            if not field.is_required()
        }
        self.data: dict[str, Any] = {}
        """Each parameter as it is stored."""
        self._distributions: dict[str, Distribution] = {}
        self._read(respell(as_data(params), model.model_fields), prefix="")
        for name, distribution in self._distributions.items():
            with within(name):
                self._check(name, distribution)
        needs = {name: self._needs(d) for name, d in self._distributions.items()}
        try:
            self._order = [name for name in TopologicalSorter(needs).static_order() if name in needs]
        except CycleError as error:
            raise InputError(f"parameters depend on each other: {' -> '.join(error.args[1])}") from None
        self.grid = {name: d.values for name, d in self._distributions.items() if isinstance(d, Grid)}
        self.random = [name for name, d in self._distributions.items() if d.random]
        self.varying = [*self.random, *self.grid]
        self.computed = {name: d for name, d in self._distributions.items() if isinstance(d, Computed)}

    @property
    def cell_count(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @cached_property
    def stored_defaults(self) -> dict[str, Any]:
        """By dotted name, as a configuration holds them."""
        return flatten(as_data(self._defaults))

    def cells(self) -> Iterator[dict[str, Any]]:
        """Every combination of the grids' values; one empty cell if there is no grid."""
        return (dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values()))

    def draw(self, given: Values, pick: Pick, seed: list[int] | None = None) -> dict[str, Any]:
        """A configuration's values: those `given`, and the rest from `pick`. `seed` is for `sample_from`."""
        values = dict(given)
        waiting = [name for name in self._order if name not in values]
        while waiting:
            # What a sample_from function needs shows only when it is called, so it may have to wait its turn.
            ready = next((name for name in waiting if self._try(name, values, pick, seed, waiting)), None)
            if ready is None:
                raise InputError(f"parameters depend on each other: {', '.join(waiting)}")
            waiting.remove(ready)
        return values

    def at(self, shares: Mapping[str, float], seed: list[int]) -> dict[str, Any]:
        """The whole configuration in which each of `varying` is at that quantile of its distribution."""
        return self.complete(self.draw({}, lambda label, domain: quantile(domain, shares[label.split("|")[0]]), seed))

    def shares(self, values: Values) -> dict[str, float | None]:
        """The inverse of `at`, as far as there is one."""
        return self._locate(values, lambda distribution: distribution.share)

    def edges(self, values: Values) -> dict[str, Edge]:
        """The parameters whose value lies at an end of its range."""
        return {name: edge for name, edge in self._locate(values, lambda each: each.edge).items() if edge}

    def sample(self, given: Values, seed: list[int]) -> dict[str, Any]:
        """A whole configuration, drawn at random but for the values `given`."""
        values = self.draw(given, lambda label, domain: domain.sample(random_state=generator(seed, label)), seed)
        return self.complete(values)

    def examples(self, seed: int) -> dict[str, dict[str, Any]]:
        """Draws to check a search with, for a searcher that draws again when values don't go together."""
        found: list[dict[str, Any]] = []
        refusals: list[InputError] = []
        while len(found) < _EXAMPLES and len(refusals) < _MOST_REFUSALS:
            try:
                found.append(self.sample({}, [seed, len(found) + len(refusals)]))
            except InputError as error:
                refusals.append(error)
        if not found:
            raise refusals[0]
        return {f"example {number}": params for number, params in enumerate(found)}

    def named(self, given: dict[str, Any]) -> dict[str, Any]:
        """A named configuration's values: those `given`, over whatever needs no draw."""
        values = respell(flatten(as_data(given)), self._model.model_fields)
        for name in self._order:
            distribution = self._distributions[name]
            if name not in values and not distribution.random and name not in self.grid:
                known = self._with_defaults(values)
                if all(need in known for need in distribution.needs):
                    with within(name):
                        _put(values, name, distribution.draw(name, known, lambda label, domain: None))
        return values

    def complete(self, values: Values) -> dict[str, Any]:
        """`values` checked as a whole, with every default filled in."""
        return flatten(validate(self._model, nest(values)).model_dump(mode="json"))

    def filled_in(self, configs: Iterable[Mapping[str, Any]] = ()) -> dict[str, Any]:
        """`data`, with the defaults that it leaves unsaid, but for those that may differ between configurations."""
        given = {name.split(".")[0] for name in self.data}
        fixed = {name: self.data[name] for name, d in self._distributions.items() if isinstance(d, Fixed)}
        varying = (self.data.keys() - fixed.keys()) | {str(name).lower() for config in configs for name in config}
        defaults = {
            name: value
            for name, value in {**self._defaults, **self._model.implied(fixed)}.items()
            if name not in given and varying.isdisjoint(self._model.deciders.get(name, ()))
        }
        return {**self.data, **flatten(as_data(defaults))}

    def _locate(self, values: Values, method: Callable[[Distribution], Callable[[Any, Values], Any]]) -> dict[str, Any]:
        found: dict[str, Any] = dict.fromkeys(self.varying)
        for name in found.keys() & values.keys():
            with suppress(InputError):  # A named configuration may have values that no draw would.
                found[name] = method(self._distributions[name])(values[name], values)
        return found

    def _with_defaults(self, values: dict[str, Any]) -> Values:
        return ChainMap(values, self._model.implied(values), self._defaults)

    def _needs(self, distribution: Distribution) -> list[str]:
        """What must be known before it is drawn, with whatever decides a default that it needs."""
        defaults = [need for need in distribution.needs if need not in self._distributions]
        return [*distribution.needs, *(name for need in defaults for name in self._model.deciders.get(need, ()))]

    def _read(self, params: Mapping[str, Any], prefix: str) -> None:
        for key, data in params.items():
            name = f"{prefix}{key}"
            with within(name):
                distribution = parse(data)
            if distribution is None:
                self._read(data, f"{name}.")
            else:
                self._distributions[name] = distribution
                self.data[name] = {"sample_from": None} if isinstance(distribution, Computed) else data

    def _check(self, name: str, distribution: Distribution) -> None:
        fields = self._model.model_fields
        head = name.split(".")[0]
        if head not in fields and self._model.model_config.get("extra") == "forbid":
            raise InputError(f"unknown parameter. {instead_of(head, self._model)}")
        for need in distribution.needs:
            if need not in self._distributions and need not in self._defaults:
                raise InputError(
                    f"'{need}' is neither a number nor a parameter. {suggest(need, [*self.data, *fields])}"
                )
        if isinstance(distribution, By) and "else" not in distribution.cases:
            _check_cases(distribution, self._distributions.get(distribution.parameter))
        if isinstance(distribution, Grid) and len(set(map(repr, distribution.values))) < len(distribution.values):
            raise InputError("the grid holds a value twice")
        if name not in fields:
            return
        adapter: TypeAdapter[Any] = TypeAdapter(Annotated[fields[name].annotation, fields[name]])  # type: ignore[arg-type]
        if isinstance(distribution, Fixed):
            # A number in quotes is stored as the number. A wrong value is refused with the configuration as a whole.
            with suppress(ValidationError):
                self.data[name] = adapter.dump_python(adapter.validate_python(self.data[name]), mode="json")
            return
        try:
            for value in distribution.extremes():
                adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"{self.data[name]!r:.80} reaches a value that {explain(error)}") from None

    def _try(self, name: str, values: dict[str, Any], pick: Pick, seed: list[int] | None, waiting: list[str]) -> bool:
        """Put the value of `name` in `values`, unless it needs one that is still `waiting`."""
        distribution = self._distributions[name]
        if any(need in waiting for need in self._needs(distribution)):
            return False
        with within(name):
            if not isinstance(distribution, Computed):
                _put(values, name, distribution.draw(name, self._with_defaults(values), pick))
                return True
            if distribution.domain is None:
                raise InputError("a stored search holds no sample_from function. Run the Python search file instead")
            known = {key: value for key, value in self._with_defaults(values).items() if key not in waiting}
            try:
                value = _seeded_call(distribution, Config(nest(known)), generator(seed or [], name))
            except Exception as error:
                if isinstance(error, KeyError) and any(error.args[0] in other.split(".") for other in waiting):
                    return False
                raise InputError(f"sample_from raised {type(error).__name__}: {error}") from None
            values[name] = as_data(
                value.sample(random_state=generator(seed or [], name)) if hasattr(value, "sample") else value
            )
        return True


def _put(values: dict[str, Any], name: str, drawn: Any) -> None:
    if drawn is not LEFT_OUT:
        values[name] = as_data(drawn)


def _check_cases(by: By, parent: Distribution | None) -> None:
    """A value with no case leaves the parameter out, so a case that is mistyped must not pass for that."""
    values = parent.values if isinstance(parent, Choice) else []
    strays = [case for case in by.cases if case not in values]
    if strays and (without := [value for value in values if value not in list(by.cases)]):
        raise InputError(
            f"has a case for {strays[0]!r}, which {by.parameter} never is, and none for {without[0]!r}. "
            "Correct that case, or remove it"
        )


def generator(seed: list[int], label: str) -> np.random.Generator:
    """A stream for one parameter of one configuration, so that neither the budget nor other parameters move it."""
    return np.random.default_rng([*seed, zlib.crc32(label.encode())])


def _seeded_call(computed: Computed, config: Config, rng: np.random.Generator) -> Any:
    """Such functions draw from the global generators, so those are seeded for the call and then put back."""
    states = random.getstate(), np.random.get_state()
    try:
        random.seed(int(rng.integers(2**32)))
        np.random.seed(int(rng.integers(2**32)))
        return computed.call(config)
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
