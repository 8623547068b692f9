"""The arm as a Gymnasium environment. The task's rules are the simulator's, from task.py."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import gymnasium
import numpy as np

from rlsearch_hosts.ur5 import task
from rlsearch_hosts.draws import new_stream
from rlsearch_hosts.ur5.driver.homing import HOME, way_home
from rlsearch_hosts.ur5.driver.preparation import prepare
from rlsearch_hosts.ur5.driver.session import Session
from rlsearch_hosts.ur5.driver.settings import ArmSettings
from rlsearch_hosts.ur5.driver.streamer import Drive, Move, Rest, Streaming
from rlsearch_hosts.ur5.kinematics import planar
from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import ArmError, Paused
from rlsearch_hosts.ur5.workstation.queue import hold_arm

__all__ = ["UR5Arm"]

_AT_HOME = 0.002
_MOST_LEGS = 10  # stale packets cut a leg short, and the way is then planned again


class UR5Arm(gymnasium.Env):
    """UR-Reacher-2D on a controller. Its keyword arguments are those of `ArmSettings`.

    The first `reset` waits for its turn, checks the controller and takes the arm; `close` gives it back.
    Whatever goes wrong with the arm raises ArmError, after the arm has been stopped or else paused.
    """

    def __init__(self, render_mode: None = None, **settings: Any) -> None:
        self.settings = ArmSettings(**settings)
        self.observation_space = task.observation_space()
        self.action_space = task.action_space()
        self.emulated = self.settings.ursim
        self.details: dict[str, Any] = {}
        """The controller's version and packets, and the run's timing up to the last time the arm rested."""
        self._envelope = self.settings.envelope
        self._box = self.settings.box_low, self.settings.box_high
        self._held = ExitStack()
        self._session: Session | None = None
        self._targets: np.ndarray | None = None
        self._steps = task.EPISODE_STEPS

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        if seed is not None or self._targets is None:
            self._targets = new_stream(self.np_random)
        action = np.empty(2, np.float32)
        self._target = task.draw_episode(self._targets, action, self._box)
        with self._closing_on_error():
            if not self._session:
                self._take_arm()
            if why := pause.reason():
                raise Paused(why)
            self._go_home()
        self._steps = 0
        observation = self._observe(action)
        # Kernels compile on their first call, which must not come while the arm is moving.
        self._command(action)
        task.reward(self._flange, self._target)
        return observation, self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        if not self._session or self._steps >= task.EPISODE_STEPS:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = np.array(action, np.float32)
        if action.shape != (2,) or not np.isfinite(action).all():
            self.rest()
            raise ValueError(f"an action is two finite numbers, not {action}")
        with self._closing_on_error():
            self._order(Drive(*self._command(action), task.STEP))
        self._steps += 1
        observation, reward, info = self._observe(action), task.reward(self._flange, self._target), self._info()
        if truncated := self._steps == task.EPISODE_STEPS:
            self.rest()
        return observation, reward, False, truncated, info

    def rest(self) -> None:
        """Bring the arm to rest, and the episode's clock with it, until the next `step`."""
        if self._session:
            with self._closing_on_error():
                self._order(Rest())

    def close(self) -> None:
        self._session = None
        self._held.close()

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _take_arm(self) -> None:
        lock = self._held.enter_context(hold_arm(cache(logging.getLogger(__name__).warning)))
        controller, health, packets = prepare(self.settings, self.settings.address)
        self.emulated = self.settings.ursim or controller.pace.emulated
        self.details["controller"] = {
            "version": health.status.version,
            "packet_bytes": packets.last.size,
            "packet_rate": round(packets.rate),
        }
        way_home(self._envelope, packets.last.angles)  # refuses a strange pose before anything is sent
        self._session = Session(Streaming(controller, self._envelope), lock)
        self._held.callback(self._session.close)

    def _go_home(self) -> None:
        self._order(Rest())
        for _ in range(_MOST_LEGS):
            if math.dist(self._state.angles, HOME) < _AT_HOME:
                return
            for pose in way_home(self._envelope, self._state.angles):
                self._order(Move(pose, self.settings.home_speed))
                if math.dist(self._state.angles, pose) > _AT_HOME:
                    break
        raise ArmError("The way home was interrupted again and again. The arm was stopped.")

    def _order(self, order: Drive | Move | Rest) -> None:
        assert self._session
        self._state, timing = self._session.ask(order)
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
