"""A device moves only while the search that asked for it, and the node that serves it, are running.

Ctrl-Z reaches neither Ray's workers nor another machine, so the workstation has to look for itself.
"""

import math
import os
import socket
import time
from contextlib import suppress

import psutil

from rlsearch.execution.robot.queue_entry import QueueEntry

SILENCE = 0.2
"""Seconds without a sign of life, after which a search on a cluster counts as suspended."""
LONGEST_SUSPENSION = 60.0
"""After that many seconds the run is given up, and the device goes to the next in the queue."""

_LOOK_EVERY = 0.01
_STOPPED = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
_ENDED = (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def processes_of_node() -> list[psutil.Process]:
    """From a worker of Ray's: its raylet, and those that `rlsearch-node` names."""
    found = []
    for pid in (os.getppid(), *map(int, os.environ.get("RLSEARCH_NODE_PIDS", "").split())):
        with suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


class Supervision:
    def __init__(self, queue_entry: QueueEntry, node: list[psutil.Process]) -> None:
        self._driver, self._node = _driver_if_here(queue_entry), node
        self._heard = -math.inf if queue_entry.gives_signs else math.inf
        self._looked = -math.inf
        self._suspended_at: float | None = None
        self._why_over: str | None = None
        self.seconds_suspended = 0.0

    def hear_sign(self) -> None:
        self._heard = time.monotonic()

    def is_suspended(self) -> bool:
        self._look()
        return self._suspended_at is not None

    def why_over(self) -> str | None:
        self._look()
        return self._why_over

    def _look(self) -> None:
        if (now := time.monotonic()) - self._looked < _LOOK_EVERY:
            return
        if self._suspended_at:
            self.seconds_suspended += now - self._looked
        self._looked, driver = now, self._driver and _status(self._driver)
        # A node that is shutting down ends this process in a moment. The search then waits for it to come back.
        node_is_down = any(_status(process) in _STOPPED + _ENDED for process in self._node)
        suspended = driver in _STOPPED or node_is_down or now - self._heard > SILENCE
        self._suspended_at = since = (self._suspended_at or now) if suspended else None
        if driver in _ENDED:  # On its own machine, this shows sooner than Ray reports it.
            self._why_over = "The search was killed."
        elif since and now - since > LONGEST_SUSPENSION:
            self._why_over = f"The search or its node was suspended, or out of reach, for {LONGEST_SUSPENSION:g} s."


def _driver_if_here(queue_entry: QueueEntry) -> psutil.Process | None:
    with suppress(psutil.Error):
        driver = psutil.Process(queue_entry.claim.pid)
        if queue_entry.claim.machine == socket.gethostname() and driver.create_time() == queue_entry.born:
            return driver
    return None


def _status(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
