"""The emulator's two ports, and the pace of its clock."""

import itertools
import math
import queue
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from rlsearch_hosts.ur5.controller.dashboard import GREETING
from rlsearch_hosts.ur5.controller.pace import ACKNOWLEDGEMENT, SLOW_MOTION, Pace
from rlsearch_hosts.ur5.controller.protocol import DASHBOARD_PORT, REAL_TIME_PORT
from rlsearch_hosts.ur5.emulator.controller import FAULTS, Client, Controller, Event
from rlsearch_hosts.ur5.emulator.settings import EmulatorSettings

_PATIENCE = 2.0  # seconds of waiting for an acknowledgement
_UNATTENDED_SPEED = 20.0  # with nobody in lock step, any faster would only flood the readers
_BACKLOG = 1 << 22  # bytes kept for a client that doesn't read
_LONGEST_LINE = 1 << 16
_HELD_BACK = (1, 700, 1043, 3, 1041, 250, 8)  # bytes of a packet that go out with the next


@dataclass(eq=False)
class _Peer:
    number: int
    client: Client | None
    """None on the dashboard."""
    unread: bytes = b""
    in_step: bool = False
    owes: bool = False
    """Whether a peer in lock step has yet to acknowledge what it was last sent."""


class Emulator:
    """Listens from the moment it is made. Use it in a `with` block, which serves from a thread, or call `serve`.

    Its keyword arguments are those of `EmulatorSettings`. `record` is called with everything it receives and does.
    """

    def __init__(self, record: Callable[[Event], None] | None = None, **settings: Any) -> None:
        self.settings = EmulatorSettings(**settings)
        self._controller = Controller(self.settings, record)
        self._pace = Pace(round(self.settings.speed, 2))
        with ExitStack() as stack:
            self._real_time, self._dashboard = (
                stack.enter_context(socket.create_server((self.settings.address, port)))
                for port in (REAL_TIME_PORT, DASHBOARD_PORT)
            )
            stack.pop_all()
        self._peers: dict[socket.socket, _Peer] = {}
        self._numbers, self._held_back = itertools.count(1), itertools.cycle(_HELD_BACK)
        self._to_stage: queue.SimpleQueue[tuple[str, float]] = queue.SimpleQueue()
        self._driven_in_step = self._closing = False

    def __enter__(self) -> "Emulator":
        self._thread = threading.Thread(target=self.serve, name="emulator", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()

    def stage(self, fault: str, after: float = 0.0) -> None:
        """Have one of `FAULTS` happen now, or once the arm has been under `speedj` for `after` more seconds."""
        if fault not in FAULTS:
            raise ValueError(f"there is no fault {fault!r}; choose from {', '.join(FAULTS)}")
        if not 0 <= after < math.inf:
            raise ValueError(f"a fault comes after 0 or more seconds, not {after}")
        self._to_stage.put((fault, after))

    def serve(self) -> None:
        """Run until interrupted."""
        due = sent = time.monotonic()
        try:
            while not self._closing:
                awaited = any(peer.owes for peer in self._peers.values())
                period = self._period()
                wait = (sent + _PATIENCE if awaited else due + period) - time.monotonic()
                if self._listen(min(wait, 0.05)) and (awaited or wait > 0):
                    continue
                now = time.monotonic()
                if now < (sent + _PATIENCE if awaited else due + period):
                    continue
                for peer in self._peers.values():
                    peer.in_step &= not peer.owes
                    peer.owes = False
                # A real controller's clock keeps time, so lost ticks are made up. A fast one's needn't be.
                due, sent = max(due + period, now - (period if self._pace.lock_step else 1.0)), now
                self._controller.tick()
                self._transmit()
        finally:
            for end in (*self._peers, self._real_time, self._dashboard):
                end.close()

    def _period(self) -> float:
        """Wall seconds until the next tick, once nobody owes an acknowledgement."""
        controller, tick = self._controller, 1 / self.settings.rate
        if not self._pace.lock_step:
            return tick / self._pace.speed
        if not controller.stalled and any(
            peer.in_step and peer.client and not peer.client.mute for peer in self._peers.values()
        ):
            return tick / self._pace.speed
        if self._driven_in_step and (controller.arm.moving or any(controller.arm.command.values)):
            return tick * SLOW_MOTION
        return tick / min(self._pace.speed, _UNATTENDED_SPEED) if controller.clients else tick

    def _listen(self, seconds: float) -> bool:
        """Take in what has come, waiting up to `seconds` for something. Says whether anything had."""
        ready = select.select([*self._peers, self._real_time, self._dashboard], [], [], max(seconds, 0))[0]
        while not self._to_stage.empty():
            self._controller.stage(*self._to_stage.get())
        for end in ready:
            if end in self._peers:
                self._read(end)
            else:
                with suppress(OSError):  # the caller may have gone already
                    self._accept(end)
        return bool(ready)

    def _accept(self, listener: socket.socket) -> None:
        end, number = listener.accept()[0], next(self._numbers)
        end.setblocking(False)
        self._peers[end] = _Peer(number, self._controller.connect(number) if listener is self._real_time else None)
        self._controller.note("open", number, "real-time" if listener is self._real_time else "dashboard")
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if listener is self._dashboard:
            end.sendall(f"{GREETING}\n".encode())

    def _read(self, end: socket.socket) -> None:
        peer = self._peers[end]
        try:
            data = end.recv(_LONGEST_LINE)
            *lines, peer.unread = (peer.unread + data).split(b"\n")
            for line in lines:
                text = line.decode(errors="replace").strip()
                if not peer.client:
                    end.sendall(f"{self._controller.answer(peer.number, text)}\n".encode())
                elif line + b"\n" == ACKNOWLEDGEMENT:
                    peer.in_step, peer.owes = self._pace.lock_step, False
                else:
                    self._controller.receive(peer.client, text)
                    self._driven_in_step = peer.in_step or (self._driven_in_step and text.startswith("stopj"))
        except OSError:
            data = b""
        if not data or len(peer.unread) > _LONGEST_LINE:
            self._drop(end)

    def _transmit(self) -> None:
        for end, peer in list(self._peers.items()):
            if not (client := peer.client):
                continue
            if client.dropped or len(client.unsent) > _BACKLOG:
                self._drop(end)
            elif client.unsent and not self._controller.stalled:
                unsent, size = client.unsent, self._controller.size
                limit = -next(self._held_back) if "fragment" in self._controller.standing else None
                # What is unsent ends with a whole packet, so this counts the packets still to be completed.
                incomplete = math.ceil(len(unsent) / size)
                try:
                    del unsent[: end.send(unsent[:limit])]
                except BlockingIOError:
                    continue
                except OSError:
                    self._drop(end)
                peer.owes = peer.in_step and math.ceil(len(unsent) / size) < incomplete

    def _drop(self, end: socket.socket) -> None:
        peer = self._peers.pop(end)
        if peer.client:
            self._controller.clients.remove(peer.client)
        self._controller.note("close", peer.number)
        end.close()
