"""A study has one writer at a time. Its lock is `flock` on an empty file, which NFS passes on to the server."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from rlsearch.errors import InputError
from rlsearch.study.files import not_ours

LOCK = "study.lock"
_TRIES = 10
"""A reader takes the lock for a moment, to see whether it is free."""
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=flock", "local_lock=posix", "localflock", "nobrl"}
"""The mount options of NFS, Lustre and SMB under which other machines don't see this one's locks."""


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Makes the folder if there is none. Gives the lock's file descriptor."""
    file = folder / LOCK
    if file.is_file() and file.stat().st_size:
        raise not_ours(file)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise InputError(f"{folder}: can't write a study here: {error.strerror}") from None
    try:
        _take(descriptor, folder)
        try:
            yield descriptor
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked process may still have the file open.
    finally:
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    try:
        with open(folder / LOCK, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def locks_are_local(folder: Path) -> bool:
    place = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if place.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and not _LOCAL_LOCKS.isdisjoint(nearest.opts.split(","))


def is_in(folder: Path, descriptor: int) -> bool:
    """Whether the lock still lies in `folder`."""
    try:
        return os.path.samestat(os.fstat(descriptor), (folder / LOCK).stat())
    except OSError:
        return False


def folder_of(descriptor: int) -> Path | None:
    """Where the lock lies now; None if it was deleted."""
    files = [Path(file.path) for file in psutil.Process().open_files() if file.fd == descriptor]
    return next((file.parent for file in files if is_in(file.parent, descriptor)), None)


def _take(descriptor: int, folder: Path) -> None:
    for _ in range(_TRIES):
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        except OSError as error:
            raise InputError(
                f"{folder}: this file system gives no locks ({error.strerror}), and a study needs them. Give another "
                "--out, or have it mounted with locks, as Lustre is with the option flock"
            ) from None
    raise InputError(f"{folder}: another search is running in this folder. Wait, or give another --out")
