"""Takes the user's folder to nodes that can't see it.

Ray's `working_dir` is fixed when a driver connects. Here the folder travels with each job, so searches from several
folders can share one connection, and the arm's one actor can run any search's code.
"""

import io
import os
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path, PosixPath
from typing import Any

from filelock import FileLock

from rlsearch.errors import InputError
from rlsearch.execution.ray import private
from rlsearch.execution.ray.selection import IGNORE_FILE, Selection, select
from rlsearch.execution.user import User
from rlsearch.runs.record import JobKey
from rlsearch.spec.job import Job
from rlsearch.study.digests import short_digest


class Shipped(PosixPath):
    """A folder that takes its files along when it is pickled. Where it arrives, it is the path of that node's copy."""

    archive = b""
    imports: tuple[str, ...] = ()
    """The places inside it that were on the driver's `sys.path`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return (_arrive, (self.archive, self.imports)) if self.archive else (Path, (str(self),))


def shipped(jobs: dict[JobKey, Job], params: Any, user: User) -> dict[JobKey, Job]:
    """`jobs`, with those files of their folder that their runs need, as they are now. The user is told which."""
    selection = select(jobs.values(), params)
    if selection:
        user.tell(str(selection))
    folder = selection and _packed(selection)
    return {key: replace(job, folder=folder) for key, job in jobs.items()}


def _packed(selection: Selection) -> Shipped:
    folder, buffer = selection.folder, io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for file in selection.sizes:
            try:
                archive.write(file, file.relative_to(folder))
            except OSError as error:
                raise InputError(f"{file}: {error.strerror}. Name it in {IGNORE_FILE} to leave it behind") from None
    places = [Path(entry).resolve() for entry in sys.path]
    imports = tuple(str(place.relative_to(folder)) for place in places if folder in place.parents)
    return _folder(folder, buffer.getvalue(), imports)


def _folder(path: Path, archive: bytes, imports: tuple[str, ...]) -> Shipped:
    folder = Shipped(path)
    folder.archive, folder.imports = archive, imports
    return folder


def _arrive(archive: bytes, imports: tuple[str, ...]) -> Shipped:
    """The workers of a node share one copy, which lies with Ray's other files."""
    path = private.session_folder() / "rlsearch" / short_digest(archive)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            draft = path.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            with zipfile.ZipFile(io.BytesIO(archive)) as files:
                for entry in files.infolist():
                    os.chmod(files.extract(entry, draft), entry.external_attr >> 16 & 0o777)
            draft.rename(path)
    return _folder(path.resolve(), archive, imports)
