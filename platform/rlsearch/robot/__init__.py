"""How runs reach the arm.

    shift.py (driver: consent, cap) → client.py (a Tune trial) → actor.py (workstation) → turn.py (the queue, the run)

checking.py, emulating.py and queueing.py are the `platform robot` commands, which start without loading Ray.
"""

from importlib import import_module
from typing import Any

_HOMES = {"Shift": "shift", "run_on_arm": "client", "run_one_on_arm": "client", "use_arm": "client"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlsearch.robot' has no attribute '{name}'")
    return getattr(import_module(f"rlsearch.robot.{_HOMES[name]}"), name)
