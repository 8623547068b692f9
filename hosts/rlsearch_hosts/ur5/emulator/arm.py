"""Six joints that carry out one command at a time."""

import math

from rlsearch_hosts.ur5.emulator.script import Command, stop
from rlsearch_hosts.ur5.models import Model

IDLE = stop(3.0)


class Arm:
    """It assumes the worst: a `speedj` never runs out, so the arm keeps its speed until it is told otherwise."""

    def __init__(self, model: Model, angles: tuple[float, ...]) -> None:
        self.model, self.angles, self.speeds = model, angles, IDLE.values
        self.slider = 1.0
        self.tool_pose = _tool_pose(model, angles)
        self.obey(IDLE)

    @property
    def moving(self) -> bool:
        return any(self.speeds)

    def obey(self, command: Command) -> None:
        self.command, self._start, self._elapsed = command, self.angles, 0.0

    def advance(self, seconds: float) -> None:
        before = self.angles
        if self.command.name == "movej":
            self._travel(seconds)
        elif self.moving or any(self.command.values):
            self._ramp(seconds)
        if self.angles != before:
            self.tool_pose = _tool_pose(self.model, self.angles)

    def _ramp(self, seconds: float) -> None:
        """The joint with most to change does so at the command's acceleration, and all arrive together."""
        old, goal = self.speeds, tuple([self.slider * value for value in self.command.values])
        needed = max([abs(g - s) for g, s in zip(goal, old, strict=True)]) / self.command.acceleration
        if needed > seconds:
            goal, needed = tuple([s + (g - s) * seconds / needed for g, s in zip(goal, old, strict=True)]), seconds
        self.angles = tuple(
            [q + g * seconds - (g - s) * needed / 2 for q, g, s in zip(self.angles, goal, old, strict=True)]
        )
        self.speeds = goal

    def _travel(self, seconds: float) -> None:
        """A trapezoid of speed along a straight line in joint space. A duration overrides speed and acceleration."""
        _, end, acceleration, speed, duration = self.command
        way = [b - a for a, b in zip(self._start, end, strict=True)]
        self._elapsed += self.slider * seconds
        if length := max(map(abs, way)):
            if duration > 0:
                speed, acceleration = 1.25 * length / duration, 6.25 * length / duration**2
            speed = min(speed, math.sqrt(length * acceleration))
            ramp = speed / acceleration
            if (left := length / speed + ramp - self._elapsed) > 0:
                if left < ramp:
                    gone = length - acceleration * left**2 / 2
                else:
                    gone = acceleration * min(self._elapsed, ramp) ** 2 / 2 + speed * max(self._elapsed - ramp, 0)
                now = self.slider * min(speed, acceleration * min(self._elapsed, left))
                self.angles = tuple([a + w * gone / length for a, w in zip(self._start, way, strict=True)])
                self.speeds = tuple([w * now / length for w in way])
                return
        self.angles, self.speeds = end, IDLE.values
        self.obey(IDLE)


def _tool_pose(model: Model, angles: tuple[float, ...]) -> tuple[float, ...]:
    """The flange's position and rotation vector in the controller's base frame."""
    _, d1, a2, a3, d4, d5, d6 = model
    x = y = z = 0.0
    links = ((0, d1, 1), (a2, 0, 0), (a3, 0, 0), (0, d4, 1), (0, d5, -1), (0, d6, 0))
    for angle, (along, up, twist) in zip(angles[::-1], links[::-1], strict=True):
        x, y, z = (x + along, -twist * z, twist * y + up) if twist else (x + along, y, z + up)
        x, y = x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle)
    # The rotation as a quaternion, a = w + zi and b = x + yi: each joint turns about z, then its link twists about x.
    base, pitch, yaw, roll = angles[0] / 2, sum(angles[1:4]) / 2, angles[4] / 2, angles[5] / 2
    a, b = complex(1), complex(0)
    for half_turn, twist in ((base, 1), (pitch, 1), (yaw, -1), (roll, 0)):
        turn = complex(math.cos(half_turn), math.sin(half_turn))
        a, b = a * turn, b * turn.conjugate()
        if twist:
            a, b = (a - twist * b) * math.sqrt(0.5), (b + twist * a) * math.sqrt(0.5)
    sine = math.hypot(b.real, b.imag, a.imag)
    scale = math.copysign(2 * math.atan2(sine, abs(a.real)) / sine, a.real) if sine else 0.0
    return x, y, z, scale * b.real, scale * b.imag, scale * a.imag
