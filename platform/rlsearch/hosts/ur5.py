"""The host `ur5`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium

from rlsearch.contracts import Host
from rlsearch.errors import Interrupted
from rlsearch_hosts.ur5.driver.env import UR5Arm
from rlsearch_hosts.ur5.driver.settings import ArmSettings
from rlsearch_hosts.ur5.workstation.errors import ArmError

INCIDENTAL = ("address", "retries", "restart", "command", "hook_seconds")


class Interruptible(gymnasium.Env):
    """Mixed into a robot's environment, so that trouble with the robot is never held against a configuration."""

    trouble: ArmError | None = None

    def reset(self, **arguments: Any) -> Any:
        with self._translating():
            return super().reset(**arguments)

    def step(self, action: Any) -> Any:
        with self._translating():
            return super().step(action)

    def rest(self) -> None:
        with self._translating():
            super().rest()  # type: ignore[misc]

    @contextmanager
    def _translating(self) -> Iterator[None]:
        # A learner that catches the error and resets must not get the arm moving again.
        if not self.trouble:
            try:
                yield
                return
            except ArmError as error:
                self.trouble = error
        raise Interrupted(str(self.trouble))


class _Arm(Interruptible, UR5Arm):
    pass


UR5 = Host(
    ArmSettings,
    make=lambda params, seeds: _Arm(**params.model_dump()),
    steps=150_000,
    robot=True,
    incidental=INCIDENTAL,
)
