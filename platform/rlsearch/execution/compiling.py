"""Compiles a job's kernels ahead of its runs: once on each machine, and outside any run's clock."""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from rlsearch import catalog
from rlsearch.runs.record import JobKey
from rlsearch.spec.job import Job

_SHIPPED: tuple[str, ...] = ("ppo", "trpo", "sac-pendulum", "td3-pendulum", "dqn-cartpole")
_SHIPPED += ("epsilon-greedy", "r-max", "beb", "zeta-r-max", "zeta-eb")


def compile_kernels(job: Job, on_start: Callable[[], None] = lambda: None) -> None:
    """`on_start` is called, once, if there is anything to compile rather than to load from the cache."""
    if job.command or catalog.is_own(job.algorithm_name):
        return
    from numba.core import event

    class Listener(event.Listener):
        told = False

        def on_start(self, happening: event.Event) -> None:
            if not self.told:
                self.told = True
                on_start()

        def on_end(self, happening: event.Event) -> None:
            pass

    lock = FileLock(Path(tempfile.gettempdir()) / f"rlsearch-compile-{os.getuid()}.lock")
    with lock, event.install_listener("numba:compile", Listener()), closing(job.make_env(0)) as env:
        job.algorithm.compile(env)


def compile_shipped() -> None:
    """Fill the cache for the shipped searches, as an image does when it is built."""
    from rlsearch.planning.experiment import prepare
    from rlsearch.spec import searchfile

    for name in _SHIPPED:
        file = searchfile.shipped()[name]
        compile_kernels(prepare(searchfile.load(file), file.parent).jobs[JobKey()])


if __name__ == "__main__":
    compile_shipped()
