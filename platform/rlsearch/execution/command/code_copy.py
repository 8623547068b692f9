"""A copy of a command's code as it is at launch, which its runs start from whatever is edited since.

The copy keeps each file's whole path, and links to all else that lies beside it or above it. So a script finds its data
from its own place, as ever.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from rlsearch.study.names import versions

MAX_LINKS = 20_000
"""The most entries of one folder that the copy links to."""
_CACHE = "__pycache__"


def within_copy(path: Path, folder: Path) -> Path:
    """Where a run finds the absolute `path`. `folder` is the search's, which knows whether there is a copy."""
    copy: Path | None = getattr(folder, "copy", None)
    return copy / path.relative_to(path.anchor) if copy else path


@contextmanager
def copy_of(files: Collection[Path], places: Collection[Path]) -> Iterator[Path]:
    """`places` are further folders that it must have. Afterwards, what runs have written beside their code is moved to
    where they meant it to be.
    """
    root = Path(tempfile.mkdtemp(prefix="rlsearch-code-")).resolve()
    originals = {*places, *(folder for path in (*files, *places) for folder in path.parents)}
    folders = {folder: root / folder.relative_to(folder.anchor) for folder in originals}
    written: dict[Path, int] = {}
    links: set[Path] = set()
    for copy in folders.values():
        copy.mkdir(parents=True, exist_ok=True)
    for file in files:
        with suppress(OSError):  # It then gets a link, and the run that needs it says what is wrong.
            written[folders[file.parent] / file.name] = os.stat(shutil.copy2(file, folders[file.parent])).st_mtime_ns
    for folder, copy in folders.items():
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, MAX_LINKS):
                if entry.name != _CACHE and entry.path != str(root) and not os.path.lexists(copy / entry.name):
                    (copy / entry.name).symlink_to(entry.path)
                    links.add(copy / entry.name)
    try:
        yield root
    finally:
        ours = set(folders.values())
        for folder, copy in folders.items():
            for path in copy.iterdir():
                is_ours = path in ours or (path in links and path.is_symlink()) or path.name == _CACHE
                if not is_ours and written.get(path) != path.lstat().st_mtime_ns:
                    free = next(name for name in versions(path.name) if not os.path.lexists(folder / name))
                    shutil.move(path, folder / (path.name if path in links and path.is_file() else free))
        shutil.rmtree(root, ignore_errors=True)
