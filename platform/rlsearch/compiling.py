"""Compiles a job's kernels ahead of its runs: once on each machine, and outside any run's clock."""

import getpass
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from rlsearch import catalog
from rlsearch.job import Job


def compile_kernels(job: Job, on_start: Callable[[], None] = lambda: None) -> None:
    """`on_start` is called, once, if there is anything to compile rather than to load from the cache."""
    if catalog.is_own(job.algorithm_name):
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

    lock = FileLock(Path(tempfile.gettempdir()) / f"rlsearch-compile-{getpass.getuser()}.lock")
    with closing(job.make_env(0)) as env, lock, event.install_listener("numba:compile", Listener()):
        job.algorithm.compile(env)
