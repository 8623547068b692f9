"""The learner's end of the guard and the commander."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from rlsearch_hosts.ur5.driver.guard import HALT, WAITING, Job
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
        self._controller, self._hold = job.controller, hold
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
        self._guard_status = psutil.Process(self.guard.pid).status
        pause.mark_moving(job.controller.address if job.controller else None)
        self._orders.send(job)

    def ask(self, order: object, attend: bool = False) -> Any:
        """The commander's reply. If there is none, the session is closed and ArmError says why.

        With `attend`, the commander hears all the while whether it is to go on.
        """
        with suppress(OSError, EOFError):
            if not self._why_end():
                with suppress(BrokenPipeError):  # It may have said why before it ended.
                    self._orders.send(order)
            # Counted, since the clock would run on while this process is suspended.
            for _ in range(round(_LONGEST_ORDER / _GLANCE)):
                if self._why_end():
                    break
                if self._orders.poll(_GLANCE):
                    if isinstance(reply := self._orders.recv(), ArmError):
                        self.close()
                        raise reply
                    return reply
                if attend and select.select([], [self._socket], [], 0)[1]:
                    self._orders.send(HALT if self._hold.suspended() else WAITING)
        why = self._why_end() or "The process that commands the arm ended unexpectedly."
        self.close()
        if paused := pause.reason_for_holder():
            raise Paused(paused)
        raise ArmError(f"{why} The arm was stopped.")

    def _why_end(self) -> str | None:
        if self.guard.poll() is None and self._guard_status() == psutil.STATUS_STOPPED:
            return "The process that guards the arm was suspended."
        return self._hold.cancelled()

    def close(self) -> None:
        """Return once the arm is confirmed at rest, or else paused."""
        if self._orders.closed:
            return
        self.guard.send_signal(signal.SIGCONT)
        with self._socket, self._orders, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.settimeout(_ENDING)
            while self._socket.recv(4096):  # ends when the commander has
                pass
        self.guard.terminate()  # which kills a commander that is stuck, then sees to the stop
        self.guard.wait()
        if self._controller:
            end_run(self._controller)
