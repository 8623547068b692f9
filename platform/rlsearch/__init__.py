"""Hyper-parameter search for reinforcement learning whose answers hold up when repeated.

The names below are the public interface. Each is imported when first used, so that `platform --help` is quick.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Search": "definition",
    "by": "notation",
    "grid": "notation",
    "horizon": "notation",
    "pow2": "notation",
    "search": "searching",
    "status": "inspection",
    "export": "inspection",
    "report": "reporting",
    "compare": "comparing",
    "exclude": "reporting",
    "import_results": "importing",
    "replay": "replaying",
    "evaluate": "policies.evaluating",
    "load_policy": "policies.loading",
    "reproduce_gridworld": "reproduce.gridworld",
    "reproduce_ur5": "reproduce.ur5",
    "InputError": "errors",
    "SearchError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlsearch' has no attribute '{name}'")
    return getattr(import_module(f"rlsearch.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
