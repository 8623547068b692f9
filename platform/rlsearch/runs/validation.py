"""Checks data against a typed model, and says what is wrong in the user's terms."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from rlsearch.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put `place`, such as a file or a field, in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def validate(model: type[Model], data: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(respell(data, model.model_fields))
    except ValidationError as error:
        raise InputError(explain(error, model)) from None


def respell(data: Mapping[Any, Any], names: Iterable[str]) -> dict[Any, Any]:
    """`data`, with each key that is one of `names` in other letter case spelt as that name."""
    names = list(names)
    known = {name.lower(): name for name in names}
    result = {}
    for key, value in data.items():
        name = key if key in names else known.get(str(key).lower(), key)
        if name in result:
            raise InputError(f"'{name}' is given twice")
        result[name] = value
    return result


def explain(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """The first fault of `error`. An unknown name comes first, since it is often why another is missing."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path: list[str] = []
    names: Iterable[str] = ()
    for part in fault["loc"]:
        names = model.model_fields if model else ()
        # Other parts of a location name the branch of a union, which the user never typed.
        if part in names or isinstance(part, int) or fault["type"] == "extra_forbidden":
            path.append(str(part))
        if model and part in names:
            model = _model_in(model.model_fields[str(part)].annotation)
    if fault["type"] == "extra_forbidden":
        hint = instead_of(path[-1], model) if model and len(path) == 1 else suggest(path[-1], names)
        problem = f"unknown name. {hint}"
    elif fault["type"] == "missing":
        problem = "is required"
    elif fault["input"] is None and fault["type"].endswith("_type"):
        problem = "is empty. Give it a value"
    elif fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    else:
        problem = f"{fault['msg'].removeprefix('Input ').removeprefix('Value ')}, got {fault['input']!r:.80}"
    return f"{'.'.join(path)}: {problem}" if path else problem


def instead_of(name: str, model: type[BaseModel]) -> str:
    """The end of a message about a `name` that `model` doesn't have."""
    return getattr(model, "other_names", {}).get(name.lower()) or suggest(name, model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    for option in (annotation, *get_args(annotation)):
        if isinstance(option, type) and issubclass(option, BaseModel):
            return option
    return None
