"""Where configurations come from. A new searcher is a file here, and a line in `searcher_for`."""

from collections.abc import Callable
from typing import Any

from rlsearch.definition import Search
from rlsearch.searchers.base import Searcher
from rlsearch.searchers.draws import Draws
from rlsearch.space import Space

__all__ = ["Searcher", "searcher_for"]


def searcher_for(search: Search, space: Space, load: Callable[[str], Any]) -> Searcher:
    """`load` finds the user's own code."""
    if search.searcher == "optuna":
        from rlsearch.searchers.proposals import Proposals

        return Proposals(search, space, load)
    return Draws(search, space)
