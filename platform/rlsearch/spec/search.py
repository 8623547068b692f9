"""`Search`: the fields of a search file."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, ValidationError, field_validator

from rlsearch.catalog import SEARCHERS
from rlsearch.errors import InputError, suggest
from rlsearch.runs.seeds import SEEDS_PER_STAGE
from rlsearch.runs.validation import explain, respell
from rlsearch_hosts.parameters import Parameters

MAX_CONFIGS = 100_000
MAX_RUNS = 2_000_000
MAX_STEPS = 10**10


Reference = str | Callable[..., Any]


class Race(Parameters):
    start: int | None = Field(None, ge=1, description="seeds that all get; by default 2, or 1 on a small budget")
    budget: float = Field(0.4, gt=0, le=1, description="the most to spend, as a share of configurations × `seeds`")


class Confirm(Parameters):
    top: int = Field(5, ge=1, description="how many of the best configurations run again")
    seeds: int | None = Field(None, ge=1, le=SEEDS_PER_STAGE, description="fresh seeds each; by default, `seeds`")
    steps: int | None = Field(None, ge=1, le=MAX_STEPS, description="steps of each run; by default, `steps`")
    host: Reference | None = Field(None, description="where; by default, `host`")
    host_params: dict[str, Any] | None = Field(None, description="by default, `host_params` if the host is the same")


class Optuna(Parameters):
    sampler: Any = Field("TPESampler", description="a name in `optuna.samplers`, `module:name`, a class or a sampler")
    options: dict[str, Any] = Field({}, description="keyword arguments of the sampler")
    lag: int | None = Field(None, ge=0, description="how many of the latest proposals the next doesn't wait for")


class Search(Parameters):
    """What to search, where, and with how many runs. `docs/search-files.md` describes each field."""

    algorithm: Reference
    host: Reference
    host_params: dict[str, Any] = {}
    wrappers: list[Reference] = []
    params: dict[str, Any] = {}
    configs: list[dict[str, Any]] = []
    searcher: str = "random"
    optuna: Optuna | None = None
    samples: int | None = Field(None, ge=0, le=MAX_CONFIGS)
    seeds: int = Field(10, ge=1, le=SEEDS_PER_STAGE)
    steps: int | None = Field(None, ge=1, le=MAX_STEPS)
    whole_batches: bool = False
    repeats: int = Field(1, ge=1, le=MAX_RUNS)
    seed: int = Field(0, ge=0, lt=2**32)
    objective: str | None = None
    mode: Literal["max", "min"] = "max"
    race: Race | None = None
    confirm: Confirm | None = None
    time_limit: PositiveFloat | None = Field(None, le=10**8)
    resources: dict[str, Annotated[float, Field(ge=0)]] = {}
    loggers: list[Reference] = []
    folder: str | None = None
    drawn: list[dict[str, Any]] = []

    def __init__(self, **fields: Any) -> None:
        given = {name: value for name, value in respell(fields, Search.model_fields).items() if value is not None}
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise InputError(explain(error, Search)) from None

    def changed(self, **fields: Any) -> "Search":
        """A copy with other values for `fields`."""
        return Search(**{**dict(self), **fields})

    def with_references(self, change: Callable[[Any, str], Any]) -> "Search":
        """A copy with `change(value, dotted field)` in each place that may name or hold the user's own code."""
        fields = {name: change(getattr(self, name), name) for name in ("algorithm", "host")}
        for name in ("wrappers", "loggers"):
            fields[name] = [change(each, f"{name}.{index}") for index, each in enumerate(getattr(self, name))]
        for group, name in (("confirm", "host"), ("optuna", "sampler")):
            if (settings := getattr(self, group)) and (value := getattr(settings, name)):
                fields[group] = {**dict(settings), name: change(value, f"{group}.{name}")}
        return self.changed(**fields)

    @field_validator("race", "confirm", "optuna", mode="before")
    @classmethod
    def _settings(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else None
        if isinstance(value, dict):
            return respell(value, [*Race.model_fields, *Confirm.model_fields, *Optuna.model_fields])
        if not isinstance(value, Parameters):
            raise ValueError(f"should be true, false or a mapping of settings, got {value!r}")
        return value

    @field_validator("searcher")
    @classmethod
    def _known_searcher(cls, name: str) -> str:
        if name.lower() not in SEARCHERS:
            raise ValueError(f"unknown searcher '{name}'. {suggest(name, SEARCHERS)}")
        return name.lower()

    @field_validator("mode", mode="before")
    @classmethod
    def _any_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    @field_validator("wrappers", "loggers", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        listed = given if isinstance(given, list | tuple) else [given]
        if odd := [each for each in listed if not (isinstance(each, str) or callable(each))]:
            raise ValueError(
                f"each should be a module:name, with no space after the colon and no arguments, got {odd[0]!r:.80}. "
                "Put any arguments in a function of your own"
            )
        return listed
