"""YAML as people type it: `1e-5` is a number, and a key given twice is an error."""

import re
from collections.abc import Hashable
from typing import Any

import yaml

from rlsearch.errors import InputError

_TUPLE = "tag:yaml.org,2002:python/tuple"
_CULPRITS = {
    "\t": "Indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "It holds no-break spaces, as text copied from a page may: retype them",
    "```": "Remove the ``` lines",
}


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _tuple(loader: Any, node: Any) -> tuple[Any, ...]:
    return tuple(loader.construct_sequence(node, deep=True))


for _kind in (_Loader, _Dumper):
    # YAML 1.1 wants both a dot and a signed exponent.
    _kind.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
    )
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
_Loader.add_constructor(_TUPLE, _tuple)
_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_sequence(_TUPLE, items))


def parse(text: str | bytes) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        data = text if isinstance(text, bytes) else text.encode()
        hints = [hint for culprit, hint in _CULPRITS.items() if culprit.encode() in data]
        raise InputError(". ".join([f"{line}{error.problem}", *hints])) from None
    except yaml.YAMLError as error:
        raise InputError(f"not YAML text in UTF-8: {str(error).splitlines()[0]}") from None


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def inline(value: Any) -> str:
    """`value` on one line, as it would be typed after a key."""
    line = yaml.dump([value], Dumper=_Dumper, sort_keys=False, default_flow_style=True, allow_unicode=True, width=10**6)
    return line.strip()[1:-1]
