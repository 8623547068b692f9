"""Asking before the arm moves."""

import sys
from collections.abc import Mapping
from typing import Any

from rlsearch.errors import InputError, SearchError


def robot_hours(seconds: float) -> str:
    if seconds < 3600:
        return f"{seconds / 3600:.3f} robot-hours ({seconds / 60:.1f} min)"
    return f"{seconds / 3600:,.1f} robot-hours"


def robot_of(host_params: Mapping[str, Any]) -> str:
    address = host_params.get("address")
    return f"the arm at {address}" if address else f"the robot of {host_params.get('env')}"


def movement(robot: str, what: str, seconds: float) -> str:
    return f"This will move {robot}: {what}, about {robot_hours(seconds)}."


def describe(host_params: Mapping[str, Any], what: str, seconds: float) -> str:
    """Where the arm is, for how long it will move, and what else will be done to it."""
    lines = [movement(robot_of(host_params), what, seconds)]
    if command := host_params.get("command"):
        lines.append(f"Before each run, the workstation will run: {command!r}")
    if host_params.get("restart"):
        lines.append("Before each run, the controller will be restarted and the arm powered on.")
    return "\n".join(lines)


def ask(notice: str, yes: bool) -> None:
    """Return only if the user agrees. The notice is shown in any case."""
    print(notice, file=sys.stderr)
    if yes:
        return
    print("If the space around it is clear, move the arm? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        answer = input()
    except (EOFError, OSError, RuntimeError):  # no terminal
        print(file=sys.stderr)
        raise InputError("Nobody is there to agree, so nothing was moved. To agree beforehand, give --yes.") from None
    if answer.strip().lower() not in ("y", "yes"):
        raise SearchError("Nothing was moved.")
