"""The Tune trial: makes a pack of runs in a thread, and hands over results by the clock."""

import faulthandler
import os
import pickle
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ray import tune

from rlsearch import usercode
from rlsearch.collector import loading
from rlsearch.compiling import compile_kernels
from rlsearch.errors import Interrupted
from rlsearch.job import Job
from rlsearch.record import Live, RunRecord, Task
from rlsearch.scheduling import pack_seconds, report_seconds
from rlsearch.scheduling.local import restore_home
from rlsearch.worker import execute

IDLE_SECONDS = 0.05
GRACE_SECONDS = 2.0
"""How long past its time limit a run that doesn't come back to us keeps its process."""


class Delivery(NamedTuple):
    records: list[RunRecord]
    live: Live | None

    def __repr__(self) -> str:
        """Short, since Tune formats every result for its debug log, on or off, and arrays are slow to format."""
        return f"Delivery of {len(self.records)} runs"

    def __reduce__(self) -> tuple[Any, ...]:
        """As one block, since Ray would give each of thousands of small arrays a buffer of its own."""
        return _unpacked, (pickle.dumps(tuple(self), protocol=4),)


def _unpacked(block: bytes) -> Delivery:
    return Delivery(*pickle.loads(block))


class Trial(tune.Trainable):
    def setup(self, config: dict[str, Any], searches: Sequence[tuple[Path | None, bytes]] = ()) -> None:
        """`searches` holds the folder and the pickled jobs, by stage, of each search that this worker may serve."""
        restore_home()
        self._searches = searches
        self._loaded: dict[int, dict[str, Job]] = {}
        self._compiled: set[tuple[str, str]] = set()
        self._cancelled = threading.Event()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._search: int = new_config["pack"]["search"]
        self._slots: int = new_config["pack"]["slots"]
        self._tasks: list[Task] = pickle.loads(new_config["pack"]["tasks"])
        self._records: queue.SimpleQueue[RunRecord | BaseException | None] = queue.SimpleQueue()
        self._live: Live | None = None
        self._thread: threading.Thread | None = None
        self._announced = False
        return True

    @property
    def _jobs(self) -> dict[str, Job]:
        if self._search not in self._loaded:
            folder, jobs = self._searches[self._search]
            with usercode.inside(folder):  # The user's functions may need the user's modules.
                self._loaded[self._search] = pickle.loads(jobs)
        return self._loaded[self._search]

    def step(self) -> dict[str, Any]:
        if not self._tasks:
            time.sleep(IDLE_SECONDS)
            return {"done": True, "delivery": Delivery([], None)}
        if not self._announced:
            self._announced = True
            with nullcontext() if self._compiled else loading():
                job = self._jobs[self._tasks[0].key.stage]
                self._compile(job)
            if job.time_limit is not None:
                # The driver's clock starts at this answer. A run that hangs may let no later one through.
                return {"done": False, "delivery": Delivery([], None)}
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()
        records: list[RunRecord] = []
        done, deadline = False, time.monotonic() + report_seconds(self._slots)
        with suppress(queue.Empty):
            while not done:
                item = self._records.get(timeout=max(0.0, deadline - time.monotonic()))
                if isinstance(item, BaseException):
                    raise item
                if item is None:
                    done = True
                else:
                    records.append(item)
        return {"done": done, "delivery": Delivery(records, self._live)}

    def cleanup(self) -> None:
        self._cancelled.set()
        if self._thread and any(self._jobs[task.key.stage].host.robot for task in self._tasks):
            self._thread.join(timeout=3)  # Time for it to tell the arm's queue.

    def _compile(self, job: Job) -> None:
        if (job.algorithm_name, job.host_name) not in self._compiled:
            self._compiled.add((job.algorithm_name, job.host_name))
            # The run meets the same error, and is stored with it.
            with usercode.inside(job.folder), suppress(Exception):
                if not job.host.robot:
                    compile_kernels(job)

    def _work(self) -> None:
        try:
            started = time.monotonic()
            with usercode.inside(self._jobs["search"].folder):
                for task in self._tasks:
                    self._records.put(self._run(task))
                    self._live = None
                    # Runs that are far slower than those before them go back to be shared out.
                    if self._cancelled.is_set() or time.monotonic() - started > 2 * pack_seconds(self._slots):
                        break
            self._records.put(None)
        except BaseException as error:
            self._records.put(error)

    def _run(self, task: Task) -> RunRecord:
        job = self._jobs[task.key.stage]
        if job.host.robot:
            from rlsearch.robot import run_on_arm

            return run_on_arm(job, task, self._on_live)
        if job.time_limit is None:
            return execute(job, task, self._on_live)
        # The watchdog is a thread in C, so it also ends a run that hangs while it holds the interpreter's lock.
        with open(os.devnull, "w") as nowhere:
            faulthandler.dump_traceback_later(job.time_limit + GRACE_SECONDS, exit=True, file=nowhere)
            try:
                return execute(job, task, self._on_live)
            finally:
                faulthandler.cancel_dump_traceback_later()

    def _on_live(self, live: Live) -> None:
        self._live = live
        if self._cancelled.is_set():
            raise Interrupted("The search stopped during this run.")
