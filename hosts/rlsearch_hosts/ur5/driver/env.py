"""The arm as a Gymnasium environment. The task's rules are the simulator's, from task.py."""

import math
from typing import Any

import gymnasium
import numpy as np

from rlsearch_hosts.draws import new_stream
from rlsearch_hosts.ur5 import task
from rlsearch_hosts.ur5.driver.guarded import GuardedEnv
from rlsearch_hosts.ur5.driver.homing import HOME, check_start, way_home
from rlsearch_hosts.ur5.driver.preparation import Ready
from rlsearch_hosts.ur5.driver.settings import ArmSettings
from rlsearch_hosts.ur5.driver.streamer import Drive, Move, Rest, Streaming
from rlsearch_hosts.ur5.kinematics import planar
from rlsearch_hosts.ur5.workstation.errors import ArmError

__all__ = ["UR5Arm"]

_AT_HOME = 0.002
_MOST_WAYS = 10  # stale packets cut a move short, and the way is then planned again


class UR5Arm(GuardedEnv):
    """UR-Reacher-2D on a controller. Its keyword arguments are those of `ArmSettings`.

    `info` holds the positions of the `flange` and the `target`, and `details` the timing up to the last rest.
    """

    settings: ArmSettings

    def __init__(self, render_mode: None = None, **settings: Any) -> None:
        super().__init__(ArmSettings(**settings))
        self.observation_space = task.observation_space()
        self.action_space = task.action_space()
        self._envelope = self.settings.envelope
        self._box = self.settings.box_low, self.settings.box_high
        self._targets: np.ndarray | None = None
        self._steps = task.EPISODE_STEPS

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        if seed is not None or self._targets is None:
            self._targets = new_stream(self.np_random)
        action = np.empty(2, np.float32)
        self._target = task.draw_episode(self._targets, action, self._box)
        self._take_arm(self.settings.address)
        with self._closing_on_error():
            self._go_home()
        self._steps = 0
        # Kernels compile on their first call, which must not come while the arm is moving.
        self._command(action)
        task.reward(self._flange, self._target)
        return self._observe(action), self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        if not self._session or self._steps >= task.EPISODE_STEPS:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = self._checked(action)
        self._order(Drive(*self._command(action), task.STEP))
        self._steps += 1
        observation, reward, info = self._observe(action), task.reward(self._flange, self._target), self._info()
        if truncated := self._steps == task.EPISODE_STEPS:
            self.rest()
        return observation, reward, False, truncated, info

    def rest(self) -> None:
        """Bring the arm to rest, and the episode's clock with it, until the next `step`."""
        if self._session:
            self._order(Rest())

    def _job(self, ready: Ready | None) -> Streaming:
        assert ready
        check_start(self._envelope, ready.state)
        return Streaming(ready.controller, self._envelope)

    def _go_home(self) -> None:
        self._order(Rest())
        for _ in range(_MOST_WAYS):
            if math.dist(self._state.angles, HOME) < _AT_HOME:
                return
            for pose in way_home(self._envelope, self._state.angles):
                self._order(Move(pose, self.settings.home_speed))
                if math.dist(self._state.angles, pose) > _AT_HOME:
                    break
        raise ArmError("The way home was interrupted again and again. The arm was stopped.")

    def _order(self, order: Drive | Move | Rest) -> None:
        self._state, timing = self._ask(order)
        if timing:
            self.details["timing"] = timing
        self._angles, self._speeds = (np.array(six[task.JOINTS]) for six in (self._state.angles, self._state.speeds))
        self._flange = planar(*self._state.angles[task.JOINTS])

    def _command(self, action: np.ndarray) -> tuple[float, float, float]:
        return task.command(self._angles, self._speeds, self._flange, action, self._box)

    def _observe(self, action: np.ndarray) -> np.ndarray:
        observation = np.empty(8, np.float32)
        task.observe(self._angles, self._speeds, self._flange, self._target, action, observation)
        return observation

    def _info(self) -> dict[str, np.ndarray]:
        return {"flange": np.array(self._flange), "target": np.array(self._target)}
