"""The emulator's three ports, and the pace of its clock."""

import itertools
import math
import queue
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from rlsearch_hosts.ur5.controller.pace import SLOW_MOTION
from rlsearch_hosts.ur5.controller.protocol import DASHBOARD_PORT, REAL_TIME_PORT
from rlsearch_hosts.ur5.controller.rtde import RTDE_PORT
from rlsearch_hosts.ur5.emulator.controller import Controller, Event
from rlsearch_hosts.ur5.emulator.faults import FAULTS
from rlsearch_hosts.ur5.emulator.peers import DashboardPeer, Peer, RealTimePeer, RtdePeer
from rlsearch_hosts.ur5.emulator.settings import EmulatorSettings

PORTS: dict[int, type[Peer]] = {DASHBOARD_PORT: DashboardPeer, REAL_TIME_PORT: RealTimePeer, RTDE_PORT: RtdePeer}

_PATIENCE = 2.0  # seconds of waiting for an acknowledgement
_UNATTENDED_SPEED = 20.0  # with nobody in lock step, any faster would only flood the readers
_BACKLOG = 1 << 22  # bytes kept for a client that doesn't read
_READ = 1 << 16
_HELD_BACK = (1, 100, 196, 3, 194, 50, 8)  # bytes of a packet that go out with the next


class Emulator:
    """Listens from the moment it is made. Use it in a `with` block, which serves from a thread, or call `serve`.

    Its keyword arguments are those of `EmulatorSettings`. `record` is called with everything it receives and does.
    """

    def __init__(self, record: Callable[[Event], None] | None = None, **settings: Any) -> None:
        self.settings = EmulatorSettings(**settings)
        self._controller = Controller(self.settings, record)
        self.model, self._pace = self._controller.arm.model.name, self._controller.pace
        with ExitStack() as stack:
            self._listeners = {
                stack.enter_context(socket.create_server((self.settings.address, port))): kind
                for port, kind in PORTS.items()
            }
            stack.pop_all()
        self._peers: dict[socket.socket, Peer] = {}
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
                awaited, period = self._is_awaiting(), self._period()
                wait = (sent + _PATIENCE if awaited else due + period) - time.monotonic()
                if self._listen(min(wait, 0.05)) and (awaited or wait > 0):
                    continue
                now = time.monotonic()
                if now < (sent + _PATIENCE if awaited else due + period):
                    continue
                for peer in self._peers.values():
                    if awaited and peer.owes:
                        peer.seen = None
                # A real controller's clock keeps time, so lost ticks are made up. A fast one's needn't be.
                due, sent = max(due + period, now - (period if self._pace.lock_step else 1.0)), now
                self._controller.tick()
                for end, peer in list(self._peers.items()):
                    peer.tick()
                    self._transmit(end)
        finally:
            for end in (*self._peers, *self._listeners):
                end.close()

    @property
    def _cut_off(self) -> bool:
        return "unplug" in self._controller.standing

    def _is_awaiting(self) -> bool:
        """Whether the clock waits for an acknowledgement. None can come from a commander that waits for the program."""
        program = self._controller.program
        if self._cut_off or (program and program.has_work and self._controller.may_move):
            return False
        return any(peer.owes for peer in self._peers.values())

    def _period(self) -> float:
        """Wall seconds until the next tick, once nobody owes an acknowledgement."""
        controller, tick = self._controller, 1 / self.settings.rate
        if not self._pace.lock_step:
            return tick / self._pace.speed
        if any(peer.seen is not None and not peer.client.mute for peer in self._peers.values()):
            self._driven_in_step |= any(controller.arm.command.values) or bool(controller.program)
            if not (controller.stalled or self._cut_off):
                return tick / self._pace.speed
        watched = controller.program and controller.program.watchdog
        self._driven_in_step &= bool(watched) or controller.arm.moving or any(controller.arm.command.values)
        if self._driven_in_step:
            return tick * SLOW_MOTION
        return tick / min(self._pace.speed, _UNATTENDED_SPEED) if self._peers else tick

    def _listen(self, seconds: float) -> bool:
        """Take in what has come, waiting up to `seconds` for something. Says whether anything had."""
        ends = [] if self._cut_off else [*self._peers, *self._listeners]
        ready = select.select(ends, [], [], max(seconds, 0))[0]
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
        end, number, kind = listener.accept()[0], next(self._numbers), self._listeners[listener]
        end.setblocking(False)
        self._peers[end] = kind(self._controller, self._controller.connect(number))
        self._controller.note("open", number, kind.port)
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._transmit(end)

    def _read(self, end: socket.socket) -> None:
        peer = self._peers[end]
        try:
            if not (data := end.recv(_READ)):
                raise ConnectionError
            queued = len(peer.unsent)
            peer.receive(data)
        except OSError:
            self._drop(end)
        else:
            if len(peer.unsent) > queued:
                self._transmit(end, replying=True)

    def _transmit(self, end: socket.socket, replying: bool = False) -> None:
        peer, controller = self._peers[end], self._controller
        is_dashboard = isinstance(peer, DashboardPeer)
        if (peer.client.dropped and not is_dashboard) or len(peer.unsent) > _BACKLOG:
            self._drop(end)
        elif peer.unsent and not self._cut_off and (is_dashboard or not controller.stalled):
            # Not for `ur_rtde`, which passes over a package whenever a part of the next has come with it.
            in_pieces = "fragment" in controller.standing and peer.streaming and not (replying or peer.client.inputs)
            try:
                sent = end.send(peer.unsent[: -next(self._held_back) if in_pieces else None])
            except BlockingIOError:
                return
            except OSError:
                self._drop(end)
                return
            del peer.unsent[:sent]
            peer.sent += sent

    def _drop(self, end: socket.socket) -> None:
        peer = self._peers.pop(end)
        self._controller.clients.remove(peer.client)
        self._controller.note("close", peer.client.number)
        end.close()
