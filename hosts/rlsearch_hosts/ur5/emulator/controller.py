"""The emulated controller's state: its clock, modes, program and faults. It knows no sockets."""

import struct
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rlsearch_hosts.ur5.controller.pace import Pace
from rlsearch_hosts.ur5.controller.protocol import COMMAND_PERIOD, PACKET_SIZES
from rlsearch_hosts.ur5.emulator import program, script
from rlsearch_hosts.ur5.emulator.arm import IDLE, Arm
from rlsearch_hosts.ur5.emulator.fields import INPUTS
from rlsearch_hosts.ur5.emulator.settings import EmulatorSettings
from rlsearch_hosts.ur5.models import UR5, UR5E

NORMAL, REDUCED, PROTECTIVE_STOP = 1, 2, 3
NO_CONTROLLER, POWER_OFF, IDLE_MODE, RUNNING = -1, 3, 5, 7

_STOPPED, _PLAYING, _PAUSED = 1, 2, 4
_SAFETY_FAULTS = {"protective-stop": 3, "safeguard-stop": 5, "emergency-stop": 7, "unknown-mode": 42, "reduced": 2}
_STALLS = {"hiccup": 0.1, "stall": 0.7}
_UNDOES = {"remote": "local", "plug": "unplug"}
_CB3 = {1044: (3, 1, 0), 1060: (3, 4, 5), 1108: (3, 9, 1), 1116: (3, 10, 0), 1140: (3, 14, 3), 1220: (3, 15, 8)}
_E_SERIES = {1044: (5, 0, 0), 1060: (5, 0, 0), 1108: (5, 3, 1), 1116: (5, 6, 0), 1140: (5, 9, 4), 1220: (5, 11, 1)}
_RIVAL = script.Command("speedj", (0.0, 0.25, 0.0, 0.0, 0.0, 0.0), 1.4)
# Size, time, target angles and speeds, actual angles and speeds, tool pose, robot mode, safety mode, speed scaling,
# and the program's state.
_PACKET = struct.Struct(">i d 6d 6d 144x 6d 6d 96x 6d 264x d 48x d 120x d 104x d")


class Event(NamedTuple):
    """One entry in the emulator's record."""

    kind: str
    """`open`, `close`, `script`, `program`, `dashboard`, `fault`, or `tick` for each packet from a moving arm and the
    next. A command that came through RTDE's registers is noted as the line of `script` that it stands for."""
    client: int
    """The connection's number; 0 for the emulator itself."""
    text: str
    time: float
    wall: float
    angles: tuple[float, ...]
    speeds: tuple[float, ...]


@dataclass(eq=False)
class Client:
    """A connection, as the controller sees it."""

    number: int
    ignored: bool
    mute: bool
    dropped: bool = False
    has_moved: bool = False
    inputs: set[str] = field(default_factory=set)


class Controller:
    def __init__(self, settings: EmulatorSettings, record: Callable[[Event], None] | None) -> None:
        self.settings, self._record, self.pace = settings, record, Pace(round(settings.speed, 2))
        self.arm = Arm(UR5 if settings.rate == 125 else UR5E, settings.angles)
        self.clients: list[Client] = []
        self.size = settings.packet_size or (1060 if settings.rate == 125 else 1220)
        self.version = (_CB3 if settings.rate == 125 else _E_SERIES)[self.size]
        self.robot_mode, self.safety_mode, self.booting = RUNNING, NORMAL, False
        self.time = self.stopped_at = 0.0
        self.ticks = self._runs = 0
        self.standing: set[str] = set()  # the faults that last
        self.registers: dict[str, Any] = {}
        self.program: program.Program | None = None
        self._writer = Client(0, ignored=False, mute=False)  # who last wrote to the registers
        self._driven = self._stalled_until = self._last_line = self._written_wall = 0.0
        self._staged: list[tuple[float, str]] = []
        self._coming: deque[tuple[float, script.Command]] = deque()
        self._in_force = IDLE  # the newest command, which a safety stop suspends

    @property
    def stalled(self) -> bool:
        return self.time < self._stalled_until

    @property
    def may_move(self) -> bool:
        return self.safety_mode <= REDUCED and self.robot_mode == RUNNING

    def note(self, kind: str, client: int = 0, text: str = "", wall: float | None = None) -> None:
        if self._record:
            wall = wall or time.monotonic()
            self._record(Event(kind, client, text, self.time, wall, self.arm.angles, self.arm.speeds))

    def connect(self, number: int) -> Client:
        mute = bool(self.standing & {"silent", "hang"})
        self.clients.append(Client(number, ignored=mute or "local" in self.standing, mute=mute))
        return self.clients[-1]

    def receive(self, client: Client, line: str) -> None:
        """A program of one line, which takes the place of the one that runs."""
        self.note("script", client.number, line)
        if (command := script.parse(line)) and not (client.ignored or "local" in self.standing):
            self._drop_program("another took its place")
            self._last_line = self.time
            self._give(client, command)

    def upload(self, client: Client, text: str) -> None:
        """A longer program. Only that of `ur_rtde` does anything."""
        name = text.removeprefix("def ").partition("(")[0]
        self.note("program", client.number, f"uploaded {name}")
        if self.may_move and not (client.ignored or "local" in self.standing):
            self.stop_program("another took its place")
            if name == program.NAME:
                self.program = program.Program(text, self.registers, self._give_for_program, self._is_settled)

    def inputs_taken(self, asking: Client) -> set[str]:
        if "fieldbus" in self.standing:
            return set(INPUTS)
        return {name for client in self.clients if client is not asking for name in client.inputs}

    def write(self, client: Client, values: dict[str, Any]) -> None:
        self.registers.update(values)
        if values.get("speed_slider_mask") and 0 <= (fraction := values.get("speed_slider_fraction", 1.0)) <= 1:
            self.arm.slider = fraction
        if self.program and self.program.hear(list(values), self.time):
            self._writer, self._written_wall = client, time.monotonic()

    def stop_program(self, why: str = "it was stopped") -> None:
        """The arm reacts no sooner to this than to a `stopj`."""
        self._drop_program(why)
        self.standing.discard("pendant-program")
        self._coming.append((self.time + self.settings.delay, IDLE))

    def restart(self) -> None:
        self._halt("the controller restarted")
        self.robot_mode, self.safety_mode, self._runs = POWER_OFF, NORMAL, 0
        self.booting = "slow-boot" in self.standing
        self.standing -= {"hang", "silent"}

    def tick(self) -> None:
        """Advance the clock by one cycle."""
        seconds, was_moving = 1 / self.settings.rate, self.arm.moving
        if self.program and self.may_move:
            self._run_program(self.program)
        if "rival" in self.standing:
            self._drop_program("another took its place")
            self._coming.append((self.time + self.settings.delay, _RIVAL))
        while self._coming and self._coming[0][0] < self.time + seconds / 2:
            self._run(self._coming.popleft()[1])
        self.arm.advance(seconds)
        self.ticks += 1
        self.time = self.ticks * seconds
        if self.arm.command.name == "speedj":
            self._driven += seconds
            if self.arm.moving and not self.program:
                self._watch_stream(self.time - self._last_line)
        while self._staged and self._staged[0][0] <= self._driven:
            self.happen(self._staged.pop(0)[1])
        if was_moving or self.arm.moving:
            self.note("tick")

    def packet(self) -> bytes:
        """For the real-time port."""
        arm = self.arm
        modes = (self.robot_mode, self.safety_mode, arm.slider, self._runtime_state())
        packet = _PACKET.pack(self.size, self.time, *(*arm.angles, *arm.speeds) * 2, *arm.tool_pose, *modes)
        return packet[: self.size].ljust(self.size, b"\0")

    def outputs(self) -> dict[str, Any]:
        """For RTDE."""
        arm, state, mode = self.arm, self._runtime_state(), self.safety_mode
        return {
            "timestamp": self.time,
            **{"actual_q": arm.angles, "actual_qd": arm.speeds, "actual_TCP_pose": arm.tool_pose},
            **{"target_q": arm.angles, "target_qd": arm.speeds, "target_TCP_pose": arm.tool_pose},
            **{"robot_mode": self.robot_mode, "safety_mode": mode, "safety_status": mode, "runtime_state": state},
            "speed_scaling": float(state == _PLAYING),
            "target_speed_fraction": arm.slider,
            "robot_status_bits": (self.robot_mode > POWER_OFF) | (state == _PLAYING) << 1,
            # A bit for each of the first seven modes, one for either emergency stop, and one for any stop.
            "safety_status_bits": (mode <= 7) << min(mode - 1, 6) | (mode in (6, 7)) << 7 | (mode > REDUCED) << 10,
        }

    def stage(self, fault: str, after: float) -> None:
        if after > 0:
            self._staged = sorted([*self._staged, (self._driven + after, fault)])
        else:
            self.happen(fault)

    def happen(self, fault: str) -> None:
        self.note("fault", text=fault)
        if fault in _SAFETY_FAULTS:
            self.safety_mode, self.stopped_at = _SAFETY_FAULTS[fault], self.time
            if fault != "reduced":
                self.arm.obey(IDLE)
        elif fault in _STALLS:
            self._stalled_until = self.time + _STALLS[fault]
        elif fault in _UNDOES:
            self.standing.discard(_UNDOES[fault])
        elif fault in ("slider-down", "slider-up"):
            self.arm.slider = 0.5 if fault == "slider-down" else 1.0
        elif fault == "release":
            self.safety_mode = NORMAL
            self._run(self._in_force)
        elif fault == "resize":
            self.size = PACKET_SIZES[(PACKET_SIZES.index(self.size) + 1) % len(PACKET_SIZES)]
        elif fault == "pendant-stop":
            self.stop_program()
        elif fault not in ("close", "power-off"):
            self.standing.add(fault)
        self.robot_mode = {"power-off": POWER_OFF, "hang": NO_CONTROLLER}.get(fault, self.robot_mode)
        if fault in ("local", "power-off"):
            self._halt(fault)
        for client in self.clients:
            client.dropped |= fault in ("close", "silent")
            if fault == "hang":
                client.mute = client.ignored = True

    def _runtime_state(self) -> int:
        if "pendant-program" in self.standing:
            return _PAUSED
        if self.program or self._in_force.name == "speedj" or self.arm.command.name == "movej":
            return _PLAYING if self.may_move else _PAUSED
        return _STOPPED

    def _run_program(self, running: program.Program) -> None:
        try:
            if running.cycle(self.time):
                self.note("program", self._writer.number, f"armed the watchdog at {running.watchdog:g} s")
        except program.ProgramEnded as why:
            self.stop_program(str(why))
        if self.program and running.is_starved(self.time):
            # Controllers report this as the protective stop C207, "fieldbus input disconnected".
            self.stop_program("the watchdog ran out")
            self.safety_mode, self.stopped_at = PROTECTIVE_STOP, self.time

    def _watch_stream(self, gap: float) -> None:
        if "broken-stream" in self.standing and gap > 0.1:
            self.happen("protective-stop")
        elif "sudden-stop" in self.standing and gap > 1.5 * COMMAND_PERIOD:
            self._run(script.stop(1000.0))

    def _give_for_program(self, command: script.Command) -> None:
        self.note("script", self._writer.number, str(command), self._written_wall)
        self._give(self._writer, command)

    def _give(self, client: Client, command: script.Command) -> None:
        if command.name != "stopj" and not client.has_moved:
            client.has_moved, self._runs = True, self._runs + 1
            if self._runs >= 4 and "hang-fourth-run" in self.standing:
                self.happen("hang")
                return
        self._coming.append((self.time + self.settings.delay, command))

    def _is_settled(self) -> bool:
        commands = (self.arm.command, *(command for _, command in self._coming))
        return not (self.arm.moving or any(each.name == "movej" or any(each.values) for each in commands))

    def _run(self, command: script.Command) -> None:
        self._in_force = command
        if command is IDLE or self.may_move:
            self.arm.obey(command)

    def _drop_program(self, why: str) -> None:
        if self.program:
            self.program = None
            self.note("program", text=f"ended: {why}")

    def _halt(self, why: str) -> None:
        self._drop_program(why)
        self._coming.clear()
        self._run(IDLE)
