"""The dashboard port: one line in, one line out."""

import re
import socket
from typing import NamedTuple

from rlsearch_hosts.ur5.controller.protocol import DASHBOARD_PORT

GREETING = "Connected: Universal Robots Dashboard Server"
PATIENCE = 10.0
"""Seconds for the greeting and for each reply, as Universal Robots' own client allows."""


class Status(NamedTuple):
    version: str
    robot_mode: str
    safety_mode: str
    program: str
    """The pendant's program: STOPPED, PLAYING or PAUSED."""
    remote: bool | None
    """Whether it takes commands from the network. None on a CB3, which always does."""

    @property
    def software(self) -> tuple[int, ...]:
        """The version's first two numbers."""
        return _numbers(self.version)


def ask(address: str, *questions: str) -> list[str]:
    """The reply to each question, over one short connection. Raises OSError if there is none."""
    with socket.create_connection((address, DASHBOARD_PORT), PATIENCE) as server, server.makefile("rb") as lines:

        def read() -> str:
            if not (line := lines.readline(1000)):
                raise ConnectionError("the dashboard closed the connection")
            return line.decode(errors="replace").strip()

        if not (greeting := read()).startswith(GREETING):
            raise ConnectionError(f"port {DASHBOARD_PORT} is not a UR dashboard: it said {greeting!r}")
        replies = []
        for question in questions:
            server.sendall(f"{question}\n".encode())
            replies.append(read())
        return replies


def status(address: str) -> Status:
    version, robot, safety, program = ask(address, "PolyscopeVersion", "robotmode", "safetymode", "programState")
    remote = None
    # Earlier e-Series software doesn't know the question. The driver notices if its commands are then ignored.
    if _numbers(version) >= (5, 6):
        remote = {"true": True, "false": False}.get(ask(address, "is in remote control")[0].lower())
    modes = robot.removeprefix("Robotmode: "), safety.removeprefix("Safetymode: ")
    return Status(version, *modes, program.partition(" ")[0], remote)


def _numbers(version: str) -> tuple[int, ...]:
    if not (match := re.search(r"(\d+)\.(\d+)", version)):
        raise ConnectionError(f"the dashboard gave {version!r} for its version")
    return int(match[1]), int(match[2])
