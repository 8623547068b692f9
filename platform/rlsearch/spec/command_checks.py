"""Checks a search that has a `command`, and finds the files of its code."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rlsearch import catalog
from rlsearch.errors import InputError, suggest
from rlsearch.runs.nesting import flatten
from rlsearch.spec import code
from rlsearch.spec.command import search_path
from rlsearch.spec.job import Job
from rlsearch.spec.search import Search
from rlsearch.spec.space import Space
from rlsearch.study.digests import short_digest
from rlsearch.study.secrets import texts_in

CODE_SUFFIXES = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".lua", ".m", ".rb", ".pl", ".jar"}
_SETTINGS_SUFFIXES = {".yaml", ".yml", ".toml", ".gin", ".cfg", ".ini", ".json"}
MAX_CODE_BYTES = 100 * 2**20


def check_command(search: Search, space: Space, jobs: dict[str, Job]) -> None:
    """`jobs` are by stage. This also records the files of the command's code, through `find_code`."""
    command = jobs["search"].command
    assert command is not None
    used, names = command.placeholders, [*space.data, *(name for own in search.configs for name in flatten(own))]
    names = [name for name in dict.fromkeys(names) if name != "name" or name in space.data]
    for job in jobs.values():
        _check_host(job)
        of_host = [f"host_params.{name}" for name in flatten(job.host_params)]
        command.check_names([*names, *of_host], names if space.computed else space.needed)
        if "steps" in used and not job.asked_steps:
            raise InputError("has {steps}, so the search needs the field steps, or --steps")
        if "task" in used and not job.host_name:
            raise InputError("has {task}, so the search needs a host, or tasks")
    if "seed" not in used and (search.seeds > 1 or search.confirm):
        raise InputError(
            "has no {seed}, so its runs would not differ by seed. Pass that to the script, as in --seed {seed}, or "
            "ask for seeds: 1 and no confirmation"
        )
    for name, placeholder in (("host_name", "task"), ("steps", "steps")):
        if len({getattr(job, name) for job in jobs.values()}) > 1 and placeholder not in used:
            raise InputError(f"has no {{{placeholder}}}, so the script wouldn't know what confirm changes")
    find_code(jobs["search"], [space.data, search.configs])


def _check_host(job: Job) -> None:
    if job.host_name in catalog.HOSTS and catalog.host(job.host_name, str).device:
        raise InputError(f"can't run on {job.host_name}, whose runs have to go through its queue. Use a function")
    if job.wrappers:
        raise InputError("makes its own environments, so it takes no wrappers")
    if job.drawn:
        raise InputError(f"search {min(job.drawn)} under params, not under host_params")


def find_code(job: Job, values: Any) -> None:
    """Tell the job's command its files. `values` are those that its parameters may have, as nested data."""
    command, folder = job.command, job.folder
    assert command is not None
    assert folder is not None
    variables, words = command.filled_in({}, {"source": str(folder)})
    program = command.words[len(command.variables)]
    found = None
    if "{" not in program.replace("{source}", ""):
        program, beside = words[0], folder / words[0]
        found = beside if beside.is_file() else shutil.which(program, path=variables.get("PATH") or search_path())
        if found is None:
            raise InputError(f"no program '{program}' beside the search file, or on the PATH")
        if not os.access(found, os.X_OK):
            raise InputError(f"{program} can't be run by itself. Put its interpreter before it, or chmod +x it")
    script = command.words[len(command.variables) + 1 :][:1]
    for name in (name for name in script if Path(name).suffix.lower() in CODE_SUFFIXES and name in words):
        if not (folder / name).is_file():
            beside_it = sorted(file.name for file in folder.glob(f"*{Path(name).suffix}"))
            raise InputError(f"no file {name} in {folder}. {suggest(name, beside_it)}")
    named = _files_named([*words, *texts_in(values, keys=False)], folder)
    files = {file for file in named if file.suffix.lower() in CODE_SUFFIXES | _SETTINGS_SUFFIXES}
    if isinstance(found, Path) and not found.is_symlink() and not _is_installed(found):
        files.add(found.resolve())
    files = _with_those_mentioned({file for file in files if file.stat().st_size <= MAX_CODE_BYTES}, folder)

    is_our_python = found is not None and Path(found).parent == Path(sys.executable).parent
    modules = words[words.index("-m") + 1 :][:1] if "-m" in words[1:3] else []
    given = [folder / place for place in variables.get("PYTHONPATH", "").split(os.pathsep) if place]
    places = [*[folder] * bool(modules), *given]
    scripts = sorted(file for file in files if file.suffix == ".py")
    read = code.of_scripts(scripts, [*modules, *(f"{name}.__main__" for name in modules)], places, is_our_python)
    digests = {file: short_digest(file.read_bytes()) for file in files - set(scripts)} | read.digests
    command.sources = {os.path.relpath(file, folder): digest for file, digest in sorted(digests.items())}
    command.libraries = read.libraries
    command.import_roots = [os.path.relpath(place, folder) for place in dict.fromkeys([*places, *read.roots])]


def _files_named(words: Iterable[str], folder: Path) -> Iterator[Path]:
    for word in words:
        for name in {word, word.partition("=")[2]}:
            if os.path.isfile(file := os.path.join(folder, name)):
                yield Path(file).resolve()


def _is_installed(program: Path) -> bool:
    """Such as the Python of a virtual environment, which finds its packages from where it lies."""
    return program.parent.name == "bin"


def _with_those_mentioned(files: set[Path], folder: Path) -> set[Path]:
    """In a language other than Python, a script's code is any such file that its text names."""
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()).suffix == ".py" or file.stat().st_size > 2**20:
            continue
        names = {name.lstrip("/") for name in re.findall(r"[\w./-]+", file.read_text(errors="replace"))}
        names = {name for name in names if Path(name).suffix.lower() in CODE_SUFFIXES}
        tails = {"/".join(parts[start:]) for parts in (name.split("/") for name in names) for start in (0, 1)}
        new = {other for place in (file.parent, folder) for other in _files_named(tails, place)} - files
        files, waiting = files | new, [*waiting, *new]
    return files
