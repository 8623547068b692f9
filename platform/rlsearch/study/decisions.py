"""Names for the planner's decisions, by which a study remembers under which exclusions each was first made."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

NOTE = "excluded at each decision"
_PLAN = ("configs", "searcher", "optuna", "samples", "seeds", "repeats", "objective", "mode", "race")
SEARCH_RANGES = "search ranges"
"""The note of what each task's search runs spanned when the finalists were chosen."""
CHOSEN = "chosen runs"
"""The note of the batches that a searcher has chosen, each a list of configurations with a seed."""
CONCLUDED = "concluded from the chosen runs"
"""The note of what that searcher made of them, once they had all ended."""


def race_round(search: Mapping[str, Any], number: int) -> str:
    return f"{_plan(search)} round {number}"


def finalists(search: Mapping[str, Any]) -> str:
    return f"{_plan(search)} top {search['confirm']['top']}"


def _plan(search: Mapping[str, Any]) -> str:
    """A search that is extended or changed makes its decisions anew.

    Fixed parameters are a part of the setting. They stay out of this name, since a later release may add to them.
    """
    plan = [_searched(search), *map(search.get, _PLAN)]
    plan += [search["budget"]] if search.get("budget") else []
    if search.get("tasks") or search.get("algorithms"):
        algorithms = {name: [_searched(own), own["configs"]] for name, own in (search["algorithms"] or {}).items()}
        plan += [algorithms, [(task["name"], task["range"]) for task in search["tasks"] or ()]]
    return hashlib.sha256(json.dumps(plan).encode()).hexdigest()[:12]


def _searched(search: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in search.get("params", {}).items() if isinstance(value, dict)}
