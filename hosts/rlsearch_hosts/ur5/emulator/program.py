"""What the program that `ur_rtde` uploads does with RTDE's registers, and the controller's watchdog.

The program's text is not interpreted. This answers the commands that the task needs as version 1.6 of that program
does, and says that any other is done without doing it.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from rlsearch_hosts.ur5.emulator.script import Command, stop

NAME = "rtde_control"

_READY, _DONE = 1, 2
_MOVEJ, _SPEEDJ, _SPEED_STOP, _STOPL, _STOPJ, _WATCHDOG, _STOP_SCRIPT = 1, 9, 15, 33, 34, 35, 255
_STREAMED = {6, 9, 10, 11, 24, 25, 26, 27, 38, 58, *range(66, 72)}
"""These are carried out again in every cycle. Any other is answered once, and the caller then clears it."""
_RUNNING = 1 << 15


class ProgramEnded(Exception):
    """Its text is the reason."""


class Program:
    def __init__(
        self, text: str, registers: dict[str, Any], give: Callable[[Command], None], settled: Callable[[], bool]
    ) -> None:
        """`give` hands the arm a command, and `settled` says whether it has carried out all of them."""
        offset = re.search(r"reg_offset_int =[^\n]*\n\s*(\d+)", text)
        self._offset = int(offset[1]) if offset else 0
        self._registers, self._give, self._settled = registers, give, settled
        self.watchdog: float | None = None
        """Once it is armed, the seconds that may pass without a write to the command register."""
        self._written, self._fresh = 0.0, False
        self._answered = self._blocked = self._waits = False
        self._thread: str | None = None  # the one that controls the arm
        self._operations = 0
        self._answer(_READY)

    @property
    def has_work(self) -> bool:
        """Whether a caller is waiting for the next cycle."""
        code = self._integer(0)
        return self._blocked or (self._answered if code == 0 else not (self._answered or code in _STREAMED))

    def hear(self, names: list[str], now: float) -> bool:
        """These inputs have been written. Says whether the command register is among them."""
        if heard := f"input_int_register_{self._offset}" in names:
            self._written, self._fresh = now, True
        return heard

    def is_starved(self, now: float) -> bool:
        return self.watchdog is not None and now - self._written > self.watchdog

    def cycle(self, now: float) -> bool:
        """Says whether it has armed the watchdog in this one. Raises ProgramEnded."""
        fresh, self._fresh, before = self._fresh, False, self.watchdog
        if self._thread in ("move", "stop") and self._settled():
            self._set_thread(None)
        code = self._integer(0)
        if not self._blocked and (code == 0 or code in _STREAMED):
            self._answered &= code != 0
            if code == _SPEEDJ and fresh:
                self._start("speed", Command("speedj", self._floats(6), self._floats(7)[6]))
            self._answer(_READY)
        elif not (self._blocked or self._answered):
            self._answered = self._blocked = True
            self._carry_out(code, now)
        if self._blocked and (not self._waits or self._settled()):
            self._blocked = False
            self._answer(_DONE)
        return self.watchdog != before

    def _carry_out(self, code: int, now: float) -> None:
        values, in_background = self._floats(8), self._integer(1) == 1
        self._waits = code == _SPEED_STOP or (code in (_MOVEJ, _STOPL, _STOPJ) and not in_background)
        if code == _MOVEJ:
            self._start("move", Command("movej", values[:6], values[7], values[6]))
        elif code in (_SPEED_STOP, _STOPL, _STOPJ):
            if self._thread == ("speed" if code == _SPEED_STOP else "move"):
                self._set_thread(None)
            self._start("stop", stop(values[0]))
        elif code == _WATCHDOG:
            self.watchdog, self._written = 1 / values[0] if values[0] > 0 else math.inf, now
        elif code == _STOP_SCRIPT:
            raise ProgramEnded("it was asked to")

    def _start(self, thread: str, command: Command) -> None:
        if self._thread not in (None, thread):
            raise ProgramEnded("another thread is already controlling the robot")
        if not command.is_sound:
            raise ProgramEnded(f"{command.name} was given a value out of range")
        self._set_thread(thread)
        self._give(command)

    def _set_thread(self, thread: str | None) -> None:
        self._thread, running = thread, thread in ("move", "stop")
        self._operations += running
        self._registers[f"output_int_register_{self._offset + 2}"] = self._operations % 128 << 24 | _RUNNING * running

    def _answer(self, state: int) -> None:
        self._registers[f"output_int_register_{self._offset}"] = state

    def _integer(self, number: int) -> int:
        return self._registers.get(f"input_int_register_{self._offset + number}", 0)

    def _floats(self, count: int) -> tuple[float, ...]:
        return tuple([self._registers.get(f"input_double_register_{self._offset + i}", 0.0) for i in range(count)])
