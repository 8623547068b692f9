"""`platform list`: the algorithms and hosts, with the parameters that each declares, and the shipped searches."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rlsearch import catalog, searchfile, usercode, yamltext
from rlsearch.contracts import Algorithm, Host
from rlsearch.errors import InputError, suggest
from rlsearch.notation import as_data
from rlsearch_hosts.parameters import Parameters

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Declared(NamedTuple):
    name: str
    required: bool
    default: Any
    meaning: str
    range: str


def declared(model: type[Parameters]) -> list[Declared]:
    found = []
    for name, field in model.model_fields.items():
        default = None if field.is_required() else as_data(field.get_default(call_default_factory=True))
        meaning = (field.description or "").removesuffix(".")
        if get_origin(field.annotation) is Literal:
            meaning += f" ({', '.join(map(str, get_args(field.annotation)))})"
        found.append(Declared(name, field.is_required(), default, meaning, _range(field)))
    return found


def _range(field: FieldInfo) -> str:
    bounds = {key: getattr(item, key) for key in _BOUNDS for item in field.metadata if hasattr(item, key)}
    if list(bounds) == ["ge", "le"]:
        return f"{bounds['ge']:,} to {bounds['le']:,}"
    return ", ".join(f"{_BOUNDS[key]} {bound:,}" for key, bound in bounds.items())


def show_catalog(console: Console, name: str | None) -> None:
    """Everything, or the one algorithm or host called `name`."""
    kinds: dict[str, tuple[dict[str, Any], Callable[..., Algorithm | Host]]] = {
        "Algorithms": (catalog.ALGORITHMS, catalog.algorithm),
        "Hosts": (catalog.HOSTS, catalog.host),
    }
    if name is not None:
        for entries, find in kinds.values():
            spelt = catalog.spelling(name, entries)
            if (head := "".join(spelt.partition(":")[:2])) in entries:
                return _show(console, spelt, entries[head].summary, find(spelt, usercode.load).params)
        names = [f"{known}NAME" if known.endswith(":") else known for known in catalog.ALGORITHMS | catalog.HOSTS]
        raise InputError(f"no algorithm or host '{name}'. {suggest(name, names)}")
    for title, (entries, find) in kinds.items():
        console.rule(title, align="left")
        for known, entry in entries.items():
            if known.endswith(":"):
                _show(console, f"{known}NAME", entry.summary, Parameters)
            else:
                _show(console, known, entry.summary, find(known, usercode.load).params)
        _show(console, "MODULE:FUNCTION", "Your own, from a file beside the search file.", Parameters)
    console.rule("Shipped searches, for platform search NAME", align="left")
    console.print(Text(", ".join(searchfile.shipped())))


def _show(console: Console, name: str, summary: str, model: type[Parameters]) -> None:
    console.print(Text.assemble((name, "bold"), "  ", summary))
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(max_width=22, overflow="fold")
    for parameter in declared(model):
        default = "required" if parameter.required else yamltext.inline(parameter.default)
        meaning = Text.assemble(parameter.meaning, (f" [{parameter.range}]" if parameter.range else "", "dim"))
        table.add_row(Text(parameter.name), Text(default, "cyan"), meaning)
    console.print(Padding(table, (0, 0, 1, 2), expand=False) if table.rows else "")
