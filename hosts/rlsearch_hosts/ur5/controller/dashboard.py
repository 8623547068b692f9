"""The dashboard port: one line in, one line out."""

import re
import socket
from typing import NamedTuple

from rlsearch_hosts.ur5.controller.protocol import DASHBOARD_PORT

GREETING = "Connected: Universal Robots Dashboard Server"


class Status(NamedTuple):
    version: str
    robot_mode: str
    safety_mode: str
    remote: bool | None
    """Whether it takes commands from the network. None on a CB3, which always does."""


def ask(address: str, *questions: str, timeout: float = 5.0) -> list[str]:
    """The reply to each question, over one short connection. Raises OSError if there is none."""
    with socket.create_connection((address, DASHBOARD_PORT), timeout) as server, server.makefile("rb") as lines:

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
    version, robot, safety = ask(address, "PolyscopeVersion", "robotmode", "safetymode")
    remote = None
    if not re.match(r"\D*3\.", version):
        # Early e-Series software doesn't know the question. The driver notices if its commands are then ignored.
        remote = {"true": True, "false": False}.get(ask(address, "is in remote control")[0].lower())
    return Status(version, robot.removeprefix("Robotmode: "), safety.removeprefix("Safetymode: "), remote)
