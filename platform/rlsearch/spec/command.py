"""The field `command`: its words, their placeholders, and the arguments that one run's values make of them."""

import json
import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from rlsearch.errors import InputError, suggest
from rlsearch.runs.nesting import flatten

NAME = "command"
"""What stands for a command where an algorithm is named."""
OURS = ("seed", "steps", "task", "source", "params")
"""The placeholders that are no parameter's."""
_PLACEHOLDER = re.compile(r"\{(\{[^\W\d][\w./-]*\})\}|(?<!\$)\{([^\W\d][\w./-]*)\}")
"""The first group is one in doubled braces, which stands for itself."""
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_OF_A_SHELL = re.compile(r"""\|.*|&&?|.*;|\d?[<>].*|&>.*|[^'"]*(\$[\w({]|`).*|"[^"]*\$[\w({].*""", re.DOTALL)
_ABSENT = object()


@dataclass
class Command:
    words: list[str]
    threads: int = 1
    sources: dict[str, str] = field(default_factory=dict)
    """The digest of each file of its code, by its path from the search's folder."""
    libraries: dict[str, str] = field(default_factory=dict)
    import_roots: list[str] = field(default_factory=list)
    """The places, from the search's folder, that its Python finds the user's packages in."""

    @classmethod
    def of(cls, given: str | Sequence[str], threads: float = 1) -> "Command":
        command = cls(_split(given) if isinstance(given, str) else list(given), max(1, int(threads)))
        if not command.words[len(command.variables) :]:
            raise InputError("names no program")
        return command

    @property
    def variables(self) -> list[str]:
        """The words such as CUDA_VISIBLE_DEVICES=0 that come before the program."""
        return list(takewhile(_VARIABLE.match, self.words))

    @property
    def placeholders(self) -> list[str]:
        return [match[2] for word in self.words for match in _PLACEHOLDER.finditer(word) if match[2]]

    @property
    def named_values(self) -> list[Any]:
        """The words as nested data, with each value under its name, so that secrets show."""
        return [self.words, [dict([word.split("=", 1)]) for word in self.words if "=" in word]]

    def filled_in(self, params: Mapping[str, Any], others: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
        """The variables and the arguments, for these nested values. A value never adds a word, or is filled in itself.

        A parameter that this configuration lacks is left out, with the flag before it.
        """
        values, count = {**params, **others}, len(self.variables)
        variables = filter(None, (_filled_in(word, values) for word in self.words[:count]))
        arguments: list[str] = []
        for before, word in zip(["", *self.words[count:]], self.words[count:], strict=False):
            if word == "{params}":
                arguments += [f"--{name}={as_text(value)}" for name, value in flatten(params).items()]
            elif (text := _filled_in(word, values)) is not None:
                arguments.append(text)
            elif _PLACEHOLDER.fullmatch(word) and re.fullmatch(r"--?[\w.-]+", before):
                arguments.pop()
        return dict(variable.split("=", 1) for variable in variables), arguments

    def require_task(self) -> None:
        """For a search with several tasks: refuse a command that can't tell them apart."""
        if not any(name == "task" or name.startswith("host_params") for name in self.placeholders):
            raise InputError("has no {task}, so the script would do the same for every task")

    def check_names(self, names: Collection[str], excused: Collection[str]) -> None:
        """Each placeholder needs a value, and each of the dotted `names` a placeholder, unless it is `excused`."""
        used = self.placeholders
        # Scripts have options such as --task of their own, which {params} can pass on.
        taken = {"seed", *used} if "params" in used else OURS
        if ours := sorted(set(OURS) & set(taken) & set(names)):
            raise InputError(f"{{{ours[0]}}} is filled in by the search, so no parameter can be named {ours[0]}")
        for word in self.words:
            if "{params}" in word.replace("{{params}}", "") and word != "{params}":
                raise InputError(f"{{params}} gives several arguments, so it is a word by itself, not part of {word}")
            if (match := re.search(r"\{([\w.]+)[:!][^{}]*\}", word)) and match[1] in (*names, *OURS):
                raise InputError(f"{match[0]}: a placeholder takes no format. Write {{{match[1]}}}")
        for name in used:
            if name not in OURS and not any(_overlap(name, other) for other in names):
                hint = suggest(name, [*names, *OURS])
                raise InputError(f"{{{name}}} is no parameter. {hint} For the braces themselves, write {{{{{name}}}}}")
        for name in names:
            in_all = "params" in used and not name.startswith("host_params.")
            if not (in_all or name in excused or any(_overlap(name, other) for other in used)):
                raise InputError(f"has no {{{name}}}, so the script would never get that parameter")


def search_path() -> str:
    """Where a command's program is looked for. Our own environment comes last, for a user who hasn't activated it."""
    return os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])


def as_word(text: str) -> str:
    """`text` as one word of a command, in which braces stand for themselves."""
    return _PLACEHOLDER.sub(lambda match: f"{{{match[0]}}}", shlex.quote(text))


def as_text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, list | tuple | dict) else str(value)


def _split(text: str) -> list[str]:
    text = re.sub(r"(?<=\s)\\\s", " ", text)  # A line that was continued as in a shell, and that YAML has joined.
    try:
        words, quoted = shlex.split(text), list(_as_typed(text))
    except ValueError as error:
        raise InputError(f"{str(error).lower()}. Quotes work as in a shell") from None
    if special := next(filter(_OF_A_SHELL.fullmatch, quoted), None):
        raise InputError(
            f"runs without a shell, so {special} would be passed on as it stands. Put such a line in a script of its "
            "own, or the word in single quotes if that is what you mean"
        )
    return [os.path.expanduser(word) if word.startswith("~/") else word for word in words]


def _as_typed(text: str) -> Iterator[str]:
    """The words with their quotes."""
    return (match[0] for match in re.finditer(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+""", text, re.DOTALL))


def _filled_in(word: str, values: Mapping[str, Any]) -> str | None:
    if any(_value(values, match[2]) is _ABSENT for match in _PLACEHOLDER.finditer(word) if match[2]):
        return None
    return _PLACEHOLDER.sub(lambda match: match[1] or as_text(_value(values, match[2])), word)


def _value(values: Any, name: str) -> Any:
    for part in name.split("."):
        values = values.get(part, _ABSENT) if isinstance(values, Mapping) else _ABSENT
    return values


def _overlap(first: str, second: str) -> bool:
    """Whether two dotted names are one, or one lies within the other."""
    return all(a == b for a, b in zip(re.split(r"[.[]", first), re.split(r"[.[]", second), strict=False))
