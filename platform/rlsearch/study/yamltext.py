"""YAML as people type it: `1e-5` is a number, and a key given twice is an error."""

import re
from typing import Any

import yaml

from rlsearch.errors import InputError

_TUPLE = "tag:yaml.org,2002:python/tuple"
_CULPRITS = {
    "\t": "Indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "It holds no-break spaces, as text copied from a page may: retype them",
    "```": "Remove the ``` lines",
}


MAX_VALUES = 5_000_000
MAX_REPEATED = 100_000
"""Values that aliases stand for."""
MAX_DEPTH = 50
MAX_DIGITS = 100


class _Loader(yaml.CSafeLoader):
    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self._flattened: set[yaml.Node] = set()

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        if len(node.value) > MAX_DIGITS:
            raise _fault(f"a whole number has at most {MAX_DIGITS} digits. Put text in quotes", node)
        return super().construct_yaml_int(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError):
            raise _fault(f"{node.value!r:.80} is no {node.tag.rpartition(':')[2]}", node) from None

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Only the first time, since afterwards the node holds the keys that it overrides too."""
        if node in self._flattened:
            return
        self._flattened.add(node)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault(f"'{key.value}' is given twice", key)
                seen.add(key.value)
        super().flatten_mapping(node)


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
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
_Loader.add_constructor(_TUPLE, _tuple)
_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_sequence(_TUPLE, items))


def parse(text: str | bytes) -> Any:
    try:
        check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        data = text if isinstance(text, bytes) else text.encode()
        hints = [hint for culprit, hint in _CULPRITS.items() if culprit.encode() in data]
        raise InputError(". ".join([f"{line}{error.problem}", *hints])) from None
    except yaml.YAMLError as error:
        raise InputError(f"not YAML text in UTF-8: {str(error).splitlines()[0]}") from None


def _fault(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def check_size(text: str | bytes) -> None:
    """Before anything is built: a few lines of aliases can stand for a billion values, or hold themselves."""
    sizes: dict[str | None, tuple[int, int]] = {}
    """By anchor, its values and its depth."""
    within: list[list[Any]] = []
    """For each list or mapping that is open: its anchor, the values before it, and the deepest level in it."""
    values = repeated = 0
    for event in yaml.parse(text, _Loader):
        size, depth = 0, 0
        if isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, *_ in within):
                raise _fault(f"*{event.anchor} stands inside itself", event)
            size, depth = sizes.get(event.anchor, (1, 0))
            if (repeated := repeated + size) > MAX_REPEATED:
                raise _fault(f"aliases may stand for at most {MAX_REPEATED:,} values in all", event)
        elif isinstance(event, yaml.CollectionStartEvent):
            within.append([event.anchor, values, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, deepest = within.pop()
            size, depth = 1, deepest + 1
            sizes[anchor] = values - before + 1, depth
        else:
            size = 1
        if (values := values + size) > MAX_VALUES:
            raise _fault(f"a file holds at most {MAX_VALUES:,} values", event)
        if len(within) + depth > MAX_DEPTH:
            raise _fault(f"lists and mappings may be nested at most {MAX_DEPTH} deep", event)
        if within:
            within[-1][2] = max(within[-1][2], depth)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def inline(value: Any) -> str:
    """`value` on one line, as it would be typed after a key."""
    line = yaml.dump([value], Dumper=_Dumper, sort_keys=False, default_flow_style=True, allow_unicode=True, width=10**6)
    return line.strip()[1:-1]
