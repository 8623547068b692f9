"""How promptly a run's packets and commands went. Late ones are why runs on an arm don't repeat."""

from collections import Counter
from dataclasses import dataclass, field

_BIN = 0.00005
_LATE = 0.004


@dataclass
class Timing:
    """Counted while the policy drives the arm."""

    real_time_priority: bool | None
    """None on an emulator in lock step, which needs none."""
    late_packets: int = 0
    late_steps: int = 0
    learner_silences: int = 0
    outages: int = 0
    seconds_moving: float = 0.0
    """In controller time, and with the ways home."""
    _delays: Counter[int] = field(default_factory=Counter)
    _worst_gap: float = 0.0

    def add_packets(self, count: int, lateness: float) -> None:
        """Packets read together, of which only the newest was used."""
        self.late_packets += count - 1 + (lateness > _LATE)

    def add_command(self, delay: float, gap: float) -> None:
        self._delays[int(delay / _BIN) + 1] += 1
        self._worst_gap = max(self._worst_gap, gap)

    def summary(self) -> dict[str, float | None]:
        return {
            "commands": self._delays.total(),
            "command_delay_ms_median": self._quantile(0.5),
            "command_delay_ms_p99": self._quantile(0.99),
            "command_delay_ms_max": self._quantile(1.0),
            "command_gap_ms_max": round(1000 * self._worst_gap, 2),
            "late_packets": self.late_packets,
            "late_steps": self.late_steps,
            "learner_silences": self.learner_silences,
            "outages": self.outages,
            "seconds_moving": round(self.seconds_moving, 3),
            "real_time_priority": self.real_time_priority,
        }

    def _quantile(self, share: float) -> float:
        left = share * self._delays.total()
        for bins, count in sorted(self._delays.items()):
            if (left := left - count) <= 0:
                return round(1000 * _BIN * bins, 2)
        return 0.0
