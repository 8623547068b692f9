"""How a controller's clock relates to ours. Only the emulator's ever differs.

Faster than real time, the emulator runs in lock step: it sends a packet once its commander has acknowledged the one
before. While a moving arm goes unanswered it drops to a fifth of real time, and the driver's timeouts stretch to
match. So a busy machine slows an emulated run without changing it.
"""

import re
from typing import NamedTuple

SLOW_MOTION = 5.0
SEEN = "seen "


class Pace(NamedTuple):
    speed: float = 1.0
    emulated: bool = False

    @classmethod
    def of(cls, version: str) -> "Pace":
        """From the dashboard's reply to `PolyscopeVersion`."""
        match = re.search(r"\(rlsearch emulator, speed ([0-9.]+)\)", version)
        return cls(float(match[1]), emulated=True) if match else cls()

    @property
    def label(self) -> str:
        """What the emulator appends to its version."""
        return f"(rlsearch emulator, speed {self.speed:.2f})"

    @property
    def lock_step(self) -> bool:
        return self.speed > 1

    def acknowledgement(self, received: int) -> str:
        """What a commander in lock step says once it has read that many bytes, and wants the next packet."""
        return f"{SEEN}{received}"

    def wall(self, seconds: float) -> float:
        """How long we wait to let `seconds` of controller time pass unanswered."""
        return seconds * SLOW_MOTION if self.lock_step else seconds / self.speed
