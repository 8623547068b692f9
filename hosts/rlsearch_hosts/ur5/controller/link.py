"""A connection to the real-time port that hands out only the newest packet, and only while it is fresh."""

import math
import select
import socket
import struct
import time

from rlsearch_hosts.ur5.controller.pace import ACKNOWLEDGEMENT, Pace
from rlsearch_hosts.ur5.controller.protocol import REAL_TIME_PORT, SAFE_MODES, Framer, State

STALE = 0.1
"""Seconds after which a packet is too old to act on."""

_CONNECTING = 0.2
_CLOCK_DRIFT = 0.02  # how much slower than ours the controller's clock may run
_READ = 1 << 16


class Link:
    """Every failure is an OSError; stale packets are a TimeoutError."""

    def __init__(self, address: str, pace: Pace) -> None:
        self.address, self.pace = address, pace
        self.unsafe_mode: str | None = None
        """The first safety stop seen in any packet, even one that was skipped."""
        self.connections = 0
        self.packets = 0
        self.due = 0.0
        """When the newest packet would have come, had it been as prompt as the promptest."""
        self._socket: socket.socket | None = None

    @property
    def connected(self) -> bool:
        return self._socket is not None

    def connect(self) -> None:
        """Open a new connection, in place of any old one."""
        new = socket.create_connection((self.address, REAL_TIME_PORT), self.pace.wall(_CONNECTING))
        new.setblocking(False)
        new.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # Closing discards what is unsent, so the kernel can't deliver an old command after a stop made elsewhere.
        new.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()
        self._socket, self._framer, self._poll = new, Framer(), select.poll()
        self._poll.register(new, select.POLLIN)
        self._time, self._offset, self._unacknowledged = -math.inf, math.inf, False
        self.connections += 1

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def send(self, line: bytes) -> None:
        if not self._socket:
            raise ConnectionError("not connected")
        self._socket.sendall(line)

    def newest(self, patience: float = STALE) -> State:
        """Wait for a fresh packet, for at most `patience` seconds."""
        if self._unacknowledged:
            self._unacknowledged = False
            self.send(ACKNOWLEDGEMENT)
        deadline = time.monotonic() + self.pace.wall(patience)
        while self._socket and self._poll.poll(1000 * max(deadline - time.monotonic(), 0)):
            if (states := self._drain(self._socket)) and self._is_fresh(states[-1]):
                self._unacknowledged = self.pace.lock_step
                return states[-1]
            if time.monotonic() > deadline:
                break
        raise TimeoutError(f"no fresh packet came for {patience:g} s")

    def _drain(self, source: socket.socket) -> list[State]:
        states: list[State] = []
        while True:
            if not (data := source.recv(_READ)):
                raise ConnectionError("the controller closed the connection")
            for state in self._framer.feed(data):
                states.append(state)
                self.packets += 1
                if state.safety_mode not in SAFE_MODES:
                    self.unsafe_mode = self.unsafe_mode or state.safety_mode
            if len(data) < _READ or not self._poll.poll(0):
                return states

    def _is_fresh(self, state: State) -> bool:
        """Whether the packet is newer than the last, and was not held up on its way."""
        now, elapsed = time.monotonic(), state.time - self._time
        if elapsed <= 0:
            return False
        self._time = state.time
        if self.pace.lock_step:
            self.due = now
            return True
        sent = self.pace.wall(state.time)
        self._offset = min(self._offset + _CLOCK_DRIFT * elapsed, now - sent)
        self.due = sent + self._offset
        return now - self.due < self.pace.wall(STALE)
