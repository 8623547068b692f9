"""What every searcher does: the named configurations first, then its own."""

from collections.abc import Iterator
from typing import Any

from rlsearch.definition import Search
from rlsearch.errors import InputError
from rlsearch.space import Space
from rlsearch.validation import respell, within

Configs = dict[str, dict[str, Any]]
"""Each configuration's parameters, by its name."""


class Searcher:
    count: int
    """How many configurations it gives in all."""
    lag: int | None = None
    """For a searcher that learns: before proposal i is asked for, it is told the results up to proposal i - lag - 1."""

    def __init__(self, search: Search, space: Space) -> None:
        self.search, self.space = search, space
        self.named: Configs = {}
        for position, entry in enumerate(search.configs, 1):
            given = respell(entry, ["name"])
            name = str(given.pop("name", "")).strip()
            if not name or not name.isprintable() or len(name) > 200:
                raise InputError(f"configs: entry {position} needs a name, on one line of up to 200 characters")
            if name in self.named:
                raise InputError(f"configs: two are named '{name}'")
            with within(f"configs: {name}"):
                self.named[name] = space.complete(space.named(given))

    def proposals(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The configurations after the named ones. Each is made only when it is asked for."""
        raise NotImplementedError

    def tell(self, name: str, score: float | None) -> None:
        """The result of a proposal, over its seeds; None if there is nothing to go by."""

    def known(self) -> Configs:
        """The configurations that are known before anything runs."""
        return self.named

    def examples(self) -> Configs:
        """Configurations to check the search with."""
        return self.known()

    def _unused(self, name: str) -> str:
        if name in self.named:
            raise InputError(f"configs: '{name}' is also the name of a drawn configuration. Choose another")
        return name


def sample_name(index: int) -> str:
    return f"c{index:03}"
