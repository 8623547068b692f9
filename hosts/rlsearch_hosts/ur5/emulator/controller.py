"""The emulated controller's state: its clock, modes, faults and dashboard. It knows no sockets."""

import struct
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rlsearch_hosts.ur5.controller.pace import Pace
from rlsearch_hosts.ur5.controller.protocol import PACKET_SIZES, ROBOT_MODES, SAFETY_MODES
from rlsearch_hosts.ur5.emulator import script
from rlsearch_hosts.ur5.emulator.arm import IDLE, Arm
from rlsearch_hosts.ur5.emulator.settings import EmulatorSettings

FAULTS = {
    "resize": "packets change size, as after a software update",
    "fragment": "packets arrive in pieces that ignore their boundaries",
    "hiccup": "packets stop for 100 ms, then arrive in a burst",
    "stall": "packets stop for 700 ms, then arrive in a burst",
    "close": "the real-time connections close",
    "silent": "they close, and new ones carry nothing either way",
    "local": "Local mode: commands are ignored, for good on connections opened meanwhile",
    "remote": "back to Remote mode",
    "protective-stop": "a protective stop",
    "safeguard-stop": "a safeguard stop",
    "emergency-stop": "an emergency stop",
    "unknown-mode": "a safety mode that no manual lists",
    "reduced": "reduced mode, which is no stop",
    "release": "a person clears the stop, and the last command takes effect again",
    "broken-stream": "from now on, a gap of 0.1 s in a stream of speedj causes a protective stop",
    "power-off": "someone turns the arm off",
    "hang": "the controller hangs until it is restarted",
    "hang-fourth-run": "it hangs whenever a fourth run starts without a restart",
    "rival": "another program starts to drive the shoulder",
}
_SAFETY_FAULTS = {"protective-stop": 3, "safeguard-stop": 5, "emergency-stop": 7, "unknown-mode": 42, "reduced": 2}
_STALLS = {"hiccup": 0.1, "stall": 0.7}
_CB3 = {1044: "3.1.0", 1060: "3.3.4", 1108: "3.9.1", 1116: "3.10.0", 1140: "3.14.3", 1220: "3.15.8"}
_E_SERIES = {1044: "5.0.0", 1060: "5.0.0", 1108: "5.3.1", 1116: "5.6.0", 1140: "5.9.4", 1220: "5.11.1"}
_NORMAL, _PROTECTIVE_STOP = 1, 3
_NO_CONTROLLER, _POWER_OFF, _IDLE, _RUNNING = -1, 3, 5, 7
_RIVAL = "speedj([0, 0.25, 0, 0, 0, 0], 1.4, 0.008)"
# Size, time, target angles and speeds, actual angles and speeds, tool pose, robot mode, safety mode, speed scaling.
_PACKET = struct.Struct(">i d 6d 6d 144x 6d 6d 96x 6d 264x d 48x d 120x d")


class Event(NamedTuple):
    """One entry in the emulator's record."""

    kind: str
    """`open`, `close`, `script`, `dashboard`, `fault`, or `tick` for each packet from a moving arm and the next."""
    client: int
    """The connection's number; 0 for the emulator itself."""
    text: str
    time: float
    wall: float
    angles: tuple[float, ...]
    speeds: tuple[float, ...]


@dataclass(eq=False)
class Client:
    """A connection to the real-time port."""

    number: int
    ignored: bool
    mute: bool
    dropped: bool = False
    has_moved: bool = False
    unsent: bytearray = field(default_factory=bytearray)


class Controller:
    def __init__(self, settings: EmulatorSettings, record: Callable[[Event], None] | None) -> None:
        self.settings, self._record = settings, record
        self.arm = Arm(settings.angles)
        self.clients: list[Client] = []
        self.size = settings.packet_size or (1060 if settings.rate == 125 else 1220)
        self.robot_mode, self.safety_mode = _RUNNING, _NORMAL
        self.time = 0.0
        self.standing: set[str] = set()  # the faults that last
        self._ticks = self._runs = 0
        self._driven = self._stalled_until = self._stopped_at = self._last_line = 0.0
        self._staged: list[tuple[float, str]] = []
        self._coming: deque[tuple[float, script.Command]] = deque()
        self._program = IDLE  # the newest command in force, which a safety stop suspends

    @property
    def stalled(self) -> bool:
        return self.time < self._stalled_until

    def note(self, kind: str, client: int = 0, text: str = "") -> None:
        if self._record:
            self._record(Event(kind, client, text, self.time, time.monotonic(), self.arm.angles, self.arm.speeds))

    def connect(self, number: int) -> Client:
        mute = bool(self.standing & {"silent", "hang"})
        self.clients.append(Client(number, ignored=mute or "local" in self.standing, mute=mute))
        return self.clients[-1]

    def receive(self, client: Client, line: str) -> None:
        self.note("script", client.number, line)
        if not (command := script.parse(line)) or client.ignored or "local" in self.standing:
            return
        if command.name != "stopj" and not client.has_moved:
            client.has_moved, self._runs = True, self._runs + 1
            if self._runs >= 4 and "hang-fourth-run" in self.standing:
                self._happen("hang")
                return
        self._last_line = self.time
        self._coming.append((self.time + self.settings.delay, command))

    def tick(self) -> None:
        """Advance the clock by one packet, and queue it for every client."""
        seconds, was_moving = 1 / self.settings.rate, self.arm.moving
        if "rival" in self.standing:
            self._coming.append((self.time + self.settings.delay, script.parse(_RIVAL) or IDLE))
        while self._coming and self._coming[0][0] < self.time + seconds / 2:
            self._run(self._coming.popleft()[1])
        self.arm.advance(seconds)
        self._ticks += 1
        self.time = self._ticks * seconds
        if self.arm.command.name == "speedj":
            self._driven += seconds
            if "broken-stream" in self.standing and self.arm.moving and self.time - self._last_line > 0.1:
                self._happen("protective-stop")
        while self._staged and self._staged[0][0] <= self._driven:
            self._happen(self._staged.pop(0)[1])
        if was_moving or self.arm.moving:
            self.note("tick")
        packet = self._packet()
        for client in self.clients:
            if not client.mute:
                client.unsent += packet

    def _run(self, command: script.Command) -> None:
        self._program = command
        if command is IDLE or (self.safety_mode <= 2 and self.robot_mode == _RUNNING):
            self.arm.obey(command)

    def _end_program(self) -> None:
        self._coming.clear()
        self._program = IDLE
        self.arm.obey(IDLE)

    def _packet(self) -> bytes:
        motion = (*self.arm.angles, *self.arm.speeds)
        fields = (self.size, self.time, *motion, *motion, *self.arm.tool_pose, self.robot_mode, self.safety_mode, 1.0)
        packet = _PACKET.pack(*fields).ljust(1052, b"\0") + struct.pack(">d", 1 if self.arm.command is IDLE else 2)
        return packet[: self.size].ljust(self.size, b"\0")

    def stage(self, fault: str, after: float) -> None:
        if after > 0:
            self._staged = sorted([*self._staged, (self._driven + after, fault)])
        else:
            self._happen(fault)

    def _happen(self, fault: str) -> None:
        self.note("fault", text=fault)
        if fault in _SAFETY_FAULTS:
            self.safety_mode, self._stopped_at = _SAFETY_FAULTS[fault], self.time
            if fault != "reduced":
                self.arm.obey(IDLE)
        elif fault in _STALLS:
            self._stalled_until = self.time + _STALLS[fault]
        elif fault == "release":
            self.safety_mode = _NORMAL
            self._run(self._program)
        elif fault == "resize":
            self.size = PACKET_SIZES[(PACKET_SIZES.index(self.size) + 1) % len(PACKET_SIZES)]
        elif fault == "remote":
            self.standing.discard("local")
        elif fault not in ("close", "power-off"):
            self.standing.add(fault)
        self.robot_mode = {"power-off": _POWER_OFF, "hang": _NO_CONTROLLER}.get(fault, self.robot_mode)
        if fault in ("local", "power-off"):
            self._end_program()
        for client in self.clients:
            client.dropped |= fault in ("close", "silent")
            if fault == "hang":
                client.mute = client.ignored = True

    def answer(self, client: int, line: str) -> str:
        """The dashboard's reply."""
        self.note("dashboard", client, line)
        match line.lower().split():
            case ["polyscopeversion"]:
                version = (_CB3 if self.settings.rate == 125 else _E_SERIES)[self.size]
                return f"URSoftware {version}.0 {Pace(self.settings.speed).label}"
            case ["robotmode"]:
                return f"Robotmode: {ROBOT_MODES[self.robot_mode]}"
            case ["safetymode" | "safetystatus" as question]:
                return f"{question.capitalize()}: {SAFETY_MODES.get(self.safety_mode, 'UNDEFINED_SAFETY_MODE')}"
            case ["is", "in", "remote", "control"] if self.settings.rate == 500:
                return str("local" not in self.standing).lower()
            case ["close", "safety", "popup"]:
                return "closing safety popup"
            case ["stage", fault] if fault in FAULTS:
                self._happen(fault)
                return f"Staged {fault}"
        return self._obey(line)

    def _obey(self, order: str) -> str:
        if order not in ("stop", "power on", "brake release", "restart safety", "unlock protective stop"):
            return f"could not understand: '{order}'"
        if "local" in self.standing:
            return "Command is not allowed due to safety reasons, please switch robot to Remote Control mode"
        if order == "stop":  # the arm reacts no sooner to this than to a stopj
            self._coming.append((self.time + self.settings.delay, IDLE))
            return "Stopped"
        if order == "power on":
            self.robot_mode = _IDLE if self.robot_mode == _POWER_OFF else self.robot_mode
            return "Powering on"
        if order == "brake release":
            self.robot_mode = _RUNNING if self.robot_mode in (_POWER_OFF, _IDLE) else self.robot_mode
            return "Brake releasing"
        if order == "restart safety":
            self._end_program()
            self.robot_mode, self.safety_mode, self._runs = _POWER_OFF, _NORMAL, 0
            self.standing -= {"hang", "silent"}
            return "Restarting safety"
        if self.safety_mode == _PROTECTIVE_STOP:
            if self.time - self._stopped_at < 5:
                return "Cannot unlock protective stop until 5s after occurrence. Look at the arm first."
            self._happen("release")
        return "Protective stop releasing"
