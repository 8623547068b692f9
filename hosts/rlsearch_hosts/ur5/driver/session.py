"""The learner's end of the guard and the commander."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from rlsearch_hosts.ur5.driver.guard import Job
from rlsearch_hosts.ur5.driver.stopping import end_run
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, Paused
from rlsearch_hosts.ur5.workstation.queue import Hold

_START = "from rlsearch_hosts.ur5.driver.guard import main; main()"
_LONGEST_ORDER = 150.0
_GLANCE = 0.02
_ENDING = 90.0  # enough for every retry of a stop


class Session:
    """Starts `job` under a guard. Both share the lock, so the arm is nobody else's while either lives."""

    def __init__(self, job: Job, hold: Hold) -> None:
        self._controller, self._cancelled = job.controller, hold.cancelled
        self._socket, theirs = socket.socketpair()
        self._orders = Connection(os.dup(self._socket.fileno()))
        with theirs:
            self.guard = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(os.getpid()), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(), hold.lock.fileno()),
                start_new_session=True,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # the guard forks
            )
        pause.mark_moving(job.controller.address if job.controller else None)
        self._orders.send(job)

    def ask(self, order: object) -> Any:
        """The commander's reply. If there is none, the session is closed and ArmError says why."""
        deadline = time.monotonic() + _LONGEST_ORDER
        with suppress(OSError, EOFError):
            if not self._cancelled():
                self._orders.send(order)
            while not self._cancelled() and time.monotonic() < deadline:
                if self._orders.poll(_GLANCE):
                    return self._orders.recv()
        self.close()
        if why := pause.reason_for_holder():
            raise Paused(why)
        why = self._cancelled() or "The process that commands the arm ended unexpectedly."
        raise ArmError(f"{why} The arm was stopped.")

    def close(self) -> None:
        """Return once the arm is confirmed at rest, or else paused."""
        if self._orders.closed:
            return
        with self._socket, self._orders, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.settimeout(_ENDING)
            while self._socket.recv(4096):  # ends when the commander has
                pass
        self.guard.terminate()  # which kills a commander that is stuck, then sees to the stop
        self.guard.wait()
        if self._controller:
            end_run(self._controller)
