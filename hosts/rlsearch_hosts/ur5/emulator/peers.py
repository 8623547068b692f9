"""A connection to each of the emulator's three ports. They know no sockets: they take bytes, and leave some to send."""

import struct
from typing import Any, ClassVar

from rlsearch_hosts.ur5.controller import rtde
from rlsearch_hosts.ur5.controller.dashboard import GREETING
from rlsearch_hosts.ur5.controller.pace import SEEN
from rlsearch_hosts.ur5.emulator import dashboard
from rlsearch_hosts.ur5.emulator.controller import Client, Controller
from rlsearch_hosts.ur5.emulator.fields import FORMATS, INPUTS, OUTPUTS

_LONGEST = 1 << 20  # bytes in a line or a program
_SLOW_GREETING = 1.0


class Peer:
    port: ClassVar[str]

    def __init__(self, controller: Controller, client: Client) -> None:
        self.controller, self.client = controller, client
        self.unsent = bytearray()
        self.sent = 0
        self.seen: int | None = None
        """In lock step, the bytes that it has acknowledged."""
        self.streaming = False
        self._unread = b""

    @property
    def owes(self) -> bool:
        return self.seen is not None and self.seen < self.sent

    def receive(self, data: bytes) -> None:
        """Raises ConnectionError at what no client would send."""
        *lines, self._unread = (self._unread + data).split(b"\n")
        if len(self._unread) > _LONGEST:
            raise ConnectionError
        for line in lines:
            self._receive_line(line.decode(errors="replace").rstrip())

    def tick(self) -> None:
        """The controller's clock has advanced by one cycle."""

    def _receive_line(self, line: str) -> None:
        raise NotImplementedError

    def _remark(self, text: str) -> None:
        if text.startswith(SEEN) and text[len(SEEN) :].isdecimal() and self.controller.pace.lock_step:
            self.seen = int(text[len(SEEN) :])


class DashboardPeer(Peer):
    port = "dashboard"

    def __init__(self, controller: Controller, client: Client) -> None:
        super().__init__(controller, client)
        self._greets_at: float | None = controller.time + _SLOW_GREETING * ("slow-dashboard" in controller.standing)
        self.tick()

    def tick(self) -> None:
        if self._greets_at is not None and self.controller.time >= self._greets_at:
            self._greets_at = None
            self.unsent += f"{GREETING}\n".encode()

    def _receive_line(self, line: str) -> None:
        self.unsent += f"{dashboard.answer(self.controller, self.client.number, line.strip())}\n".encode()


class RealTimePeer(Peer):
    port = "real-time"

    def __init__(self, controller: Controller, client: Client) -> None:
        super().__init__(controller, client)
        self.streaming = True
        self._program: list[str] = []

    def tick(self) -> None:
        if self.streaming and not self.client.mute:
            self.unsent += self.controller.packet()

    def _receive_line(self, line: str) -> None:
        if self._program or line.startswith("def "):
            self._program.append(line)
            if line == "end":
                self.controller.upload(self.client, "\n".join(self._program))
                self._program, self.streaming = [], False  # Who uploads a program doesn't read here.
            elif len(self._program) > _LONGEST // 10:
                raise ConnectionError
        elif line.startswith("# "):
            self._remark(line[2:])
        else:
            self.controller.receive(self.client, line.strip())


class _Recipe:
    def __init__(self, names: list[str], types: dict[str, str]) -> None:
        self.names = names
        self.formats = [struct.Struct(f">{FORMATS[types[name]]}") for name in names]

    def pack(self, values: dict[str, Any], registers: dict[str, Any]) -> bytes:
        parts = []
        for name, form in zip(self.names, self.formats, strict=True):
            if (value := values.get(name, registers.get(name))) is None:
                parts.append(bytes(form.size))
            else:
                parts.append(form.pack(*value) if isinstance(value, tuple) else form.pack(value))
        return b"".join(parts)

    def unpack(self, data: bytes) -> dict[str, Any]:
        values, place = {}, 0
        for name, form in zip(self.names, self.formats, strict=True):
            value, place = form.unpack_from(data, place), place + form.size
            values[name] = value if len(value) > 1 else value[0]
        return values


class RtdePeer(Peer):
    """It speaks version 2 of the protocol."""

    port = "rtde"

    def __init__(self, controller: Controller, client: Client) -> None:
        super().__init__(controller, client)
        self._packages = rtde.Packages()
        self._outputs: _Recipe | None = None
        self._inputs: list[_Recipe] = []
        self._every = 1

    def tick(self) -> None:
        controller = self.controller
        if self.streaming and self._outputs and not self.client.mute and controller.ticks % self._every == 0:
            payload = self._outputs.pack(controller.outputs(), controller.registers)
            self.unsent += rtde.package(rtde.DATA, b"\1" + payload)

    def receive(self, data: bytes) -> None:
        for kind, payload in () if self.client.mute else self._packages.feed(data):
            try:
                if (reply := self._answer(kind, payload)) is not None:
                    self.unsent += rtde.package(kind, reply)
            except (struct.error, LookupError, ValueError) as error:
                raise ConnectionError from error

    def _answer(self, kind: int, payload: bytes) -> bytes | None:
        match kind:
            case rtde.DATA:  # also before the start, which `ur_rtde`'s interface for inputs never asks for
                self.controller.write(self.client, self._inputs[payload[0] - 1].unpack(payload[1:]))
            case rtde.TEXT:
                self._remark(payload[1 : 1 + payload[0]].decode(errors="replace"))
            case rtde.ASK_PROTOCOL:
                return bytes([struct.unpack(">H", payload) == (rtde.PROTOCOL,) and self.controller.version >= (3, 4)])
            case rtde.ASK_VERSION:
                return struct.pack(">4I", *self.controller.version, 0)
            case rtde.OUTPUTS:
                return self._set_up_outputs(struct.unpack_from(">d", payload)[0], _names(payload[8:]))
            case rtde.INPUTS:
                return self._set_up_inputs(_names(payload))
            case rtde.START | rtde.PAUSE:
                self.streaming = kind == rtde.START and bool(self._outputs or self._inputs)
                return bytes([self.streaming or kind == rtde.PAUSE])
        return None

    def _set_up_outputs(self, frequency: float, names: list[str]) -> bytes:
        types, rate = [OUTPUTS.get(name, "NOT_FOUND") for name in names], self.controller.settings.rate
        valid = "NOT_FOUND" not in types and 1 <= frequency <= rate
        self._outputs, self._every = (_Recipe(names, OUTPUTS), int(rate / frequency)) if valid else (None, 1)
        return bytes([valid]) + ",".join(types).encode()

    def _set_up_inputs(self, names: list[str]) -> bytes:
        """An input belongs to the first connection that asks for it, until that closes."""
        taken = self.controller.inputs_taken(self.client)
        types = ["IN_USE" if name in taken else INPUTS.get(name, "NOT_FOUND") for name in names]
        if valid := not {"IN_USE", "NOT_FOUND"} & set(types):
            self._inputs.append(_Recipe(names, INPUTS))
            self.client.inputs.update(names)
        return bytes([len(self._inputs) * valid]) + ",".join(types).encode()


def _names(payload: bytes) -> list[str]:
    return [name for name in payload.decode().split(",") if name]
