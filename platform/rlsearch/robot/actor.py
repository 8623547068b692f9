"""The one actor that holds the resource `ur5`, and does every search's robot work on the workstation."""

import os
import pickle
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayError

from rlsearch import usercode
from rlsearch.errors import InputError, Interrupted
from rlsearch.robot.booking import Booking
from rlsearch.robot.queueing import describe_queue
from rlsearch.robot.turn import Progress, Turn
from rlsearch.scheduling.local import restore_home

RESOURCE = "ur5"
_NAME, _NAMESPACE = "ur5", "rlsearch"
_GLANCE = 0.05
_STOPPED = "The search stopped during this run."
_GRACE = 20.0
"""How long work that was cancelled or is over its time may fail to return, before the actor ends to free the arm."""


def has_workstation() -> bool:
    return ray.cluster_resources().get(RESOURCE, 0) >= 1


def require_workstation() -> None:
    """A Ray that we start ourselves always has one."""
    if ray.is_initialized() and not has_workstation():
        raise InputError(
            f"No node offers the resource {RESOURCE}. Start Ray on the arm's workstation with "
            f"""--resources '{{"{RESOURCE}": 1}}'"""
        )


def robot_actor() -> ActorHandle:
    """It outlives the search that made it, since others may be waiting there."""
    options = {"name": _NAME, "namespace": _NAMESPACE, "get_if_exists": True, "lifetime": "detached"}
    options["scheduling_strategy"] = "DEFAULT"  # or it would be put in the placement group of the trial that asks
    # Ray lowers its workers' priority, and the streaming process would inherit that.
    priority = {"env_vars": {"RAY_worker_niceness": "0"}}
    actor: Any = ray.remote(_Robot).options(num_cpus=0, resources={RESOURCE: 1}, runtime_env=priority, **options)
    return actor.remote()


def call_off(shift: str) -> None:
    """End a search's run now. Tune would get round to it only after its trial's next report."""
    with suppress(ValueError, RayError):  # there is no actor, so no run either
        if ray.is_initialized():  # or Ray would start itself
            actor: Any = ray.get_actor(_NAME, _NAMESPACE)
            actor.call_off.remote(shift)


class _Robot:
    """Each request waits in a thread of its own. The workstation's queue lets one work at a time."""

    def __init__(self) -> None:
        restore_home()
        self._requests: dict[str, tuple[Turn, Future]] = {}
        self._called_off: set[str] = set()

    def submit(
        self, name: str, booking: Booking, work: bytes, folder: Path | None, limit: float | None, caller: ActorHandle
    ) -> None:
        """`work` is a pickled function of the Turn, which may need the user's `folder` to load."""
        turn, outcome = self._requests[name] = Turn(booking), Future[Any]()
        if booking.shift in self._called_off:
            turn.cancel(_STOPPED)

        def inside_folder(turn: Turn) -> Any:
            with usercode.inside(folder):
                return pickle.loads(work)(turn)

        def take() -> None:
            try:
                outcome.set_result(turn.take(inside_folder))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=take, daemon=True).start()
        threading.Thread(target=self._watch, args=(name, turn, outcome, limit, caller), daemon=True).start()

    def poll(self, name: str) -> tuple[Progress, list[Any]]:
        """The progress, and a list that holds the result or the error once there is one."""
        if not (request := self._requests.get(name)):
            return Progress(), [Interrupted("The workstation lost touch with the search during this run.")]
        turn, outcome = request
        if not outcome.done():
            return turn.progress(), []
        self._requests.pop(name, None)
        return Progress(), [outcome.exception() or outcome.result()]

    def cancel(self, name: str) -> None:
        if request := self._requests.pop(name, None):
            request[0].cancel(_STOPPED)

    def call_off(self, shift: str) -> None:
        self._called_off.add(shift)
        for turn, _ in list(self._requests.values()):
            if turn.booking.shift == shift:
                turn.cancel(_STOPPED)

    def describe_queue(self) -> str:
        return describe_queue()

    def _watch(self, name: str, turn: Turn, outcome: Future, limit: float | None, caller: ActorHandle) -> None:
        """Ray would go on with a dead caller's work, so we look for ourselves."""
        ping: Any = caller.__ray_ready__.remote()
        while not (outcome.done() or turn.cancelled() or (limit and turn.progress().seconds > limit + _GRACE)):
            try:
                if ray.wait([ping], timeout=_GLANCE)[0]:
                    ray.get(ping)
                    ping = caller.__ray_ready__.remote()
                    time.sleep(_GLANCE)
            except RayError:
                self.cancel(name)
        with suppress(TimeoutError):
            outcome.exception(_GRACE if turn.cancelled() else 0)
        if not outcome.done():
            os._exit(1)  # The learner hangs. The guard sees to the arm, and those who wait ask a new actor.
