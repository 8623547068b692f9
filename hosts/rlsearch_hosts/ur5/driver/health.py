"""Looking at a controller without moving anything."""

import statistics
import time
from itertools import pairwise
from typing import NamedTuple

from rlsearch_hosts.ur5.controller import dashboard
from rlsearch_hosts.ur5.controller.link import Link
from rlsearch_hosts.ur5.controller.pace import Pace
from rlsearch_hosts.ur5.controller.protocol import SAFE_MODES, State
from rlsearch_hosts.ur5.driver.stopping import is_at_rest

_FIRST_PACKET = 1.0


class Packets(NamedTuple):
    last: State
    rate: float
    """Packets in a second of controller time."""
    jitter: float
    """The standard deviation of the seconds between arrivals."""
    worst_gap: float
    moving: bool
    unsafe_mode: str | None


class Health(NamedTuple):
    status: dashboard.Status
    packets: Packets | OSError

    @property
    def pace(self) -> Pace:
        return Pace.of(self.status.version)

    @property
    def unsafe_mode(self) -> str | None:
        if self.status.safety_mode not in SAFE_MODES:
            return self.status.safety_mode
        return self.packets.unsafe_mode if isinstance(self.packets, Packets) else None

    @property
    def problems(self) -> list[str]:
        """Why a run could not start now."""
        found = []
        if self.unsafe_mode:
            found.append(f"the controller's safety mode is {self.unsafe_mode}")
        if self.status.robot_mode != "RUNNING":
            found.append(f"the robot's mode is {self.status.robot_mode}, not RUNNING")
        if self.status.remote is False:
            found.append("the controller is in Local mode, where it ignores commands; switch it to Remote")
        if isinstance(self.packets, OSError):
            found.append(f"the real-time port gives no state: {self.packets}")
        elif self.packets.moving:
            found.append("the arm is moving; is another program driving it?")
        return found


def examine(address: str, seconds: float) -> Health:
    """Listen for `seconds` of controller time. Raises OSError if the dashboard doesn't answer."""
    status = dashboard.status(address)
    link = Link(address, Pace.of(status.version))
    try:
        return Health(status, _listen(link, seconds))
    except OSError as error:
        return Health(status, error)
    finally:
        link.close()


def _listen(link: Link, seconds: float) -> Packets:
    link.connect()
    states, arrivals, skipped = [link.newest(_FIRST_PACKET)], [time.monotonic()], link.packets
    while states[-1].time - states[0].time < seconds:
        states.append(link.newest(_FIRST_PACKET))
        arrivals.append(time.monotonic())
    gaps = [later - earlier for earlier, later in pairwise(arrivals)]
    rate = (link.packets - skipped) / (states[-1].time - states[0].time)
    moving = not all(map(is_at_rest, states))
    return Packets(states[-1], rate, statistics.pstdev(gaps), max(gaps), moving, link.unsafe_mode)
