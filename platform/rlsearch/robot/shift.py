"""One search's time on the arm: agreed to at the start, and ended by its cap or by an arm that needs seeing to."""

import threading
import uuid
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from rlsearch.errors import InputError
from rlsearch.job import Job
from rlsearch.record import RunRecord, Task
from rlsearch.robot import consent
from rlsearch.robot.actor import call_off, require_workstation
from rlsearch.robot.booking import Booking
from rlsearch.robot.consent import robot_hours
from rlsearch.robot.estimates import run_seconds
from rlsearch_hosts.ur5.workstation.queue import Claim

MAX_INTERRUPTIONS = 3
"""In a row. Those that pause the arm don't count, since a person looks after each."""


class Shift:
    def __init__(
        self,
        ahead: Mapping[str, tuple[Job, int]],
        *,
        yes: bool,
        hours: float | None,
        study: Path,
        params: Mapping[str, Any],
        emulated: Mapping[str, bool],
    ) -> None:
        """By stage, `ahead` has the robot runs still to make, and `emulated` says what the stored ones were."""
        require_workstation()
        self._name = uuid.uuid4().hex
        self._jobs = {stage: job for stage, (job, _) in ahead.items()}
        self._left = {stage: runs for stage, (_, runs) in ahead.items()}
        self._study, self._emulated = str(study.absolute()), dict(emulated)
        self._expected = {stage: run_seconds(job, params) for stage, job in self._jobs.items()}
        self._measured: dict[str, list[float]] = {stage: [] for stage in ahead}
        self._cap = float("inf") if hours is None else 3600 * hours
        self._used, self._interruptions, self._why_stopped = 0.0, 0, ""
        if (shortest := min(self._expected.values())) > self._cap:
            raise InputError(f"--robot-hours {hours:g} allows no run: one takes about {robot_hours(shortest)}")
        notices = [
            consent.describe(job.host_params, f"{runs:,} run{'s' * (runs != 1)}", runs * self._expected[stage])
            for stage, (job, runs) in ahead.items()
        ]
        if hours is not None:
            notices.append(f"No run will start that would pass {hours:g} robot-hours.")
        consent.ask("\n".join(notices), yes)

    def book(self, task: Task) -> Task | None:
        """The task with its place in the queue, or None if the shift is over."""
        stage, seconds = task.key.stage, self._seconds(task.key.stage)
        if not self._why_stopped and self._used + seconds > self._cap:
            self._why_stopped = (
                f"Stopped at the cap of {self._cap / 3600:g} robot-hours, after {robot_hours(self._used)}, with "
                f"{sum(self._left.values()):,} robot runs to go."
            )
        if self._why_stopped:
            return None
        after = sum(runs * self._seconds(each) for each, runs in self._left.items()) - seconds
        claim = Claim(
            f"run {task.key.config}, seed {task.key.seed}",
            self._study,
            robot=consent.robot_of(self._jobs[stage].host_params),
            seconds=seconds,
            runs_after=max(sum(self._left.values()) - 1, 0),
            seconds_after=max(min(after, self._cap - self._used - seconds), 0),
        )
        return task._replace(booking=Booking(claim, self._emulated.get(stage), self._name))

    def halt(self) -> None:
        """Stop the arm at once, as at Ctrl-C. It doesn't wait, so a signal handler may call it."""
        self._why_stopped = "The search was interrupted."
        threading.Thread(target=call_off, args=(self._name,), daemon=True).start()

    def add(self, record: RunRecord) -> None:
        stage = record.key.stage
        # An emulator's hours are those of its own clock, which may run fast.
        seconds = max(record.seconds, record.details.get("timing", {}).get("seconds_moving", 0))
        self._used += seconds
        if record.status == "ok":
            self._measured[stage].append(seconds)
            self._emulated[stage] = record.emulated
        if record.status != "interrupted":
            self._left[stage] -= 1
            self._interruptions = 0
        elif record.details.get("trouble") == "NotReady":
            self._why_stopped = str(record.error)
        elif record.details.get("trouble") != "Paused":
            self._interruptions += 1
            if self._interruptions >= MAX_INTERRUPTIONS:
                self._why_stopped = (
                    f"{MAX_INTERRUPTIONS} robot runs in a row were interrupted. The last: {record.error}"
                )

    def why_stopped(self) -> str:
        return f"{self._why_stopped or 'Robot runs are left to make.'} The same command goes on from here."

    def _seconds(self, stage: str) -> float:
        return fmean(self._measured[stage] or [self._expected[stage]])
