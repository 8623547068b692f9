"""Where results came from: the command, the machine, the versions and the user's commit."""

import os
import platform
import shlex
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = ("rlsearch", "ray", "numpy", "scipy", "numba", "llvmlite", "gymnasium", "optuna", "torch")


@cache
def machine() -> dict[str, str]:
    """This node's name and its kind of CPU. Runs are identical on one kind of CPU."""
    from llvmlite import binding

    return {"node": platform.node(), "cpu": f"{platform.machine()} {binding.get_host_cpu_name()}"}


def provenance(file: Path | None = None) -> dict[str, Any]:
    """The facts of a launch from the search file `file`."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": shlex.join([Path(sys.argv[0]).name, *map(_relative, sys.argv[1:])]),
        "cpu": machine()["cpu"],
        "versions": versions,
        "commit": _commit(file.parent if file else Path.cwd()),
        "search_file": file.name if file else None,
        "search_text": file.read_text(encoding="utf-8-sig", errors="replace") if file else None,
    }


def _relative(argument: str) -> str:
    head, equals, value = argument.rpartition("=")
    return head + equals + os.path.relpath(value) if os.path.isabs(value) else argument


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10).stdout.strip() or None
    except (OSError, subprocess.TimeoutExpired):
        return None
