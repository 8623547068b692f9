"""SenseAct's own processes, run under our guard so that the arm is stopped however they end."""

import math
import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from rlsearch_hosts.senseact.loading import env_class
from rlsearch_hosts.senseact.settings import SenseActSettings
from rlsearch_hosts.ur5.controller.protocol import FULL_SPEED
from rlsearch_hosts.ur5.driver.guard import HALT, WAITING, Heartbeat
from rlsearch_hosts.ur5.driver.stopping import Controller
from rlsearch_hosts.ur5.driver.streamer import SILENCE
from rlsearch_hosts.ur5.workstation import pause

_STALE = 0.25
_NEXT_OBSERVATION = 1.0
_SLOWED = 0.2
_GLANCE = 0.002


@dataclass(frozen=True)
class Commanding:
    """The guard's job. An order is "reset", "rest" or an action."""

    controller: Controller | None
    settings: SenseActSettings
    seed: int
    path: list[str]

    def run(self, learner: Connection, heartbeat: Heartbeat) -> None:
        sys.path[:] = self.path
        warnings.filterwarnings("ignore", module="gym")
        # Our death shows as the closing of these two, so SenseAct's processes must not keep them open.
        os.register_at_fork(after_in_child=lambda: _close(learner, heartbeat))
        random_state = np.random.RandomState(self.seed).get_state()
        env = env_class(self.settings)(**self.settings.arguments, random_state=random_state)
        env._clear_pstop_after = math.inf  # left to itself, SenseAct unlocks a protective stop after 2 s
        try:
            env.start()
            if self.controller:
                threading.Thread(target=_watch, args=(self.controller, heartbeat), daemon=True).start()
            with suppress(EOFError, OSError):
                self._serve(env, learner)
        finally:
            if self.controller:
                _end()
            env.close()
            pause.clear_moving()

    def _serve(self, env: Any, learner: Connection) -> None:
        resting = False
        while True:
            if self.controller and not resting and not learner.poll(self.controller.pace.wall(SILENCE)):
                resting = True  # SenseAct itself would wait half a second, and only then brake
                _stop(env)
            if isinstance(order := learner.recv(), str) and order in (WAITING, HALT):  # left over from a reset
                continue
            if resting:
                env._new_obs_time = time.time()  # or the step after a rest would end at once
            if resting := isinstance(order, str) and order == "rest":
                if self.controller:
                    _stop(env)
                learner.send(None)
            elif isinstance(order, str):
                learner.send(_reset_while_awaited(env, learner) if self.controller else _reset(env))
            else:
                learner.send(env.step(order)[:3])


def _reset_while_awaited(env: Any, learner: Connection) -> np.ndarray:
    """SenseAct's way home takes seconds and can't be taken up again, so whatever interrupts it ends the run."""
    reset, heard = ThreadPoolExecutor(1).submit(_reset, env), time.monotonic()
    while not reset.done():
        if learner.poll(_GLANCE):
            if learner.recv() != WAITING:
                raise EOFError
            heard = time.monotonic()
        elif time.monotonic() - heard > SILENCE:
            raise EOFError
    return reset.result()


def _reset(env: Any) -> np.ndarray:
    """SenseAct's `reset` races its own sensor loop, and may return the last episode's observation. Take the next."""
    observation, deadline = env.reset(), time.monotonic() + _NEXT_OBSERVATION
    while env._run_mode != "singlethread" and time.monotonic() < deadline:
        if env._sensation_buffer.updated():
            env._new_obs_time = time.time()
            return env._sensation_buffer.read_update()[0][0][:-2]
        time.sleep(0.001)
    return observation


def _stop(env: Any) -> None:
    env._actuator_comms["UR5"].actuator_buffer.write(env._stopj_packet)


def _watch(controller: Controller, heartbeat: Heartbeat) -> None:
    """End the run at a safety stop, at stale packets, at a lowered speed slider, or when the guard has gone."""
    link, at_speed = controller.link(), time.monotonic()
    try:
        link.connect()
        while (state := link.newest(_STALE)).robot_mode == "RUNNING" and not link.unsafe_mode:
            heartbeat.stopped()
            if state.scaling >= FULL_SPEED:
                at_speed = time.monotonic()
            elif time.monotonic() - at_speed > _SLOWED:
                return
        mode = f"safety mode was {link.unsafe_mode}" if link.unsafe_mode else "robot mode was no longer RUNNING"
        pause.latch(f"at {controller.address}, the controller's {mode}")
    finally:
        _end()


def _end() -> None:
    """Kill SenseAct's processes and this one, so that no command of theirs follows the guard's stop."""
    os.killpg(os.getpid(), signal.SIGKILL)


def _close(learner: Connection, heartbeat: Heartbeat) -> None:
    if not learner.closed:
        learner.close()
        os.close(heartbeat.pipe)
