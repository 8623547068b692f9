"""Getting work done on the arm: through the actor when there is a Ray, and else in this process. Both queue alike."""

import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import ray
from ray import cloudpickle
from ray.actor import ActorHandle
from ray.exceptions import RayActorError, RayError

from rlsearch.errors import Interrupted, SearchError
from rlsearch.job import Job
from rlsearch.record import Live, RunRecord, Series, Task
from rlsearch.robot import consent
from rlsearch.robot.actor import RESOURCE, has_workstation, require_workstation, robot_actor
from rlsearch.robot.booking import Booking
from rlsearch.robot.estimates import episode_seconds, run_seconds
from rlsearch.robot.queueing import describe_queue
from rlsearch.robot.turn import Progress, Turn
from rlsearch.scheduling.joining import joined, on_cluster
from rlsearch.shipping import shipped
from rlsearch.worker import over_time
from rlsearch_hosts.ur5.workstation.errors import ArmError
from rlsearch_hosts.ur5.workstation.queue import Claim

T = TypeVar("T")
_POLL = 0.1
_MOST_ACTORS = 20  # enough to outlast the time that Ray takes to give up a lost node
_BETWEEN_ACTORS = 1.0
_ACTOR_LOST = "The robot actor died during this run, or the workstation was lost."


def run_on_arm(job: Job, task: Task, on_live: Callable[[Live], None]) -> RunRecord:
    """Make a booked run, from a Tune trial. `on_live` raises Interrupted to call it off."""
    last = Progress()
    nothing = Live(task.key, 0, {}, Series.of())

    def on_progress(progress: Progress) -> None:
        nonlocal last
        last = progress
        on_live(progress.live or nothing._replace(note=progress.note))

    try:
        caller = ray.get_runtime_context().current_actor
        return _through_actor(task.booking, job, lambda turn: turn.run(job, task), caller, on_progress)
    except (Interrupted, ArmError) as error:
        live, seconds = last.live or nothing, last.seconds
        record = RunRecord(task.key, job.host_name, "interrupted", seconds, error=str(error), emulated=live.emulated)
        record.episodes, record.curves = live.episodes, live.curves
        if job.time_limit and seconds > job.time_limit:
            record.status, record.error = "failed", over_time(job)
        return record


def run_one_on_arm(job: Job, task: Task, *, yes: bool) -> RunRecord:
    """Ask, then make one run outside any search."""
    claim = Claim(f"replay of {task.key.config}, seed {task.key.seed}", seconds=run_seconds(job, task.params))
    record = _alone(job, claim, lambda turn: turn.run(job, task), yes)
    if record.status == "interrupted":
        raise SearchError(record.error)
    return record


def use_arm(job: Job, work: Callable[[], T], *, label: str, episodes: int, yes: bool) -> T:
    """Ask, then call `work` when it is our turn. It makes its environments with `job.make_env`, one at a time."""
    return _alone(job, Claim(label, seconds=episodes * episode_seconds(job)), lambda turn: work(), yes)


def _alone(job: Job, claim: Claim, work: Callable[[Turn], T], yes: bool) -> T:
    claim = replace(claim, robot=consent.robot_of(job.host_params))
    tell = cache(lambda note: note and print(note, file=sys.stderr))
    with joined():
        require_workstation()
        job = shipped(job) if on_cluster() else job
        consent.ask(consent.describe(job.host_params, claim.run, claim.seconds or 0), yes)
        try:
            if not ray.is_initialized():
                return Turn(Booking(claim)).take(work, tell)
            lifeline: Any = ray.remote(_Lifeline).options(num_cpus=0).remote()
            return _through_actor(Booking(claim), job, work, lifeline, lambda progress: tell(progress.note))
        except (Interrupted, ArmError) as error:
            raise SearchError(str(error)) from None


def queue_on_cluster(address: str | None) -> str:
    """`platform robot status`, as the workstation of that cluster would print it."""
    with joined(address):
        require_workstation()
        return str(ray.get(robot_actor().describe_queue.remote())) if ray.is_initialized() else describe_queue()


class _Lifeline:
    """An actor dies with its owner, which lets the robot actor see that the owner has."""


def _through_actor(
    booking: Booking, job: Job, work: Callable[[Turn], T], caller: ActorHandle, on_progress: Callable[[Progress], None]
) -> T:
    """If the actor dies before the work has begun, a new one is asked."""
    for _ in range(_MOST_ACTORS):
        name, actor, begun = uuid.uuid4().hex, robot_actor(), False
        try:
            submitted: Any = actor.submit.remote(
                name, booking, cloudpickle.dumps(work), job.folder, job.time_limit, caller
            )
            while not ray.wait([submitted], timeout=_POLL)[0]:
                on_progress(Progress("" if has_workstation() else f"Waiting for a node that offers {RESOURCE}."))
            ray.get(submitted)
            while True:
                progress, outcome = ray.get(actor.poll.remote(name))
                if outcome and isinstance(outcome[0], BaseException):
                    raise outcome[0]
                if outcome:
                    return outcome[0]
                begun |= progress.begun
                on_progress(progress)
                time.sleep(_POLL)
        except RayActorError as error:
            if begun:
                raise Interrupted(_ACTOR_LOST) from None
            cause = str(error)
            on_progress(Progress("Waiting for a new robot actor."))
            time.sleep(_BETWEEN_ACTORS)
        finally:
            with suppress(RayError):
                ray.get(actor.cancel.remote(name), timeout=1)
    raise Interrupted(f"The robot actor died {_MOST_ACTORS} times before the run began. {cause}")
