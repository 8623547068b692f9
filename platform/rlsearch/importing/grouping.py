"""Which files make a run, and which runs a configuration on a task.

What is one run is never counted as several, and what differs is never pooled.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from rlsearch.importing import names
from rlsearch.importing.files import LeftOut, natural
from rlsearch.importing.formats import LogFormat
from rlsearch.importing.found import Log, RunFiles
from rlsearch.importing.resuming import continues, span
from rlsearch.importing.stated import Stated
from rlsearch.study.names import identity, versions
from rlsearch.study.yamltext import inline

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_TITLE = "exp_name"
_EVALUATION = re.compile(r"(?i)(?<![a-z])(eval|evaluation|test|val|validation)(?![a-z])")


@dataclass(eq=False)
class Placed:
    """A run, and where it belongs."""

    logs: list[Log]
    config: str
    stated: Stated
    number: int | None
    """The number that ends its name."""
    params: dict[str, Any] = field(default_factory=dict)
    """Those of the stated ones that differ between configurations."""


def place(logs: list[Log], root: Path, format: LogFormat, runs: str | None, left_out: LeftOut) -> list[list[Placed]]:
    """The runs of each configuration on each task. `runs` is the user's word on what a run is."""
    found = runs_of(logs, format, runs, left_out)
    paths = list(_paths(found, root, runs))
    configs = list(map(names.read_last, paths)) if runs else names.read_paths(paths)
    placed = [
        Placed(run.logs, config or root.resolve().name or "runs", path.stated, path.number)
        for run, config, path in zip(found, configs, paths, strict=True)
    ]
    for own in _grouped(placed, lambda run: run.config).values():
        if len(tasks := {run.stated.task for run in own} - {""}) == 1:  # A run that ended at once may state none.
            for run in own:
                run.stated |= Stated(min(tasks))
    _part_by_settings(placed)
    groups = _grouped(placed, lambda run: (run.config, run.stated.task)).values()
    return [own if runs or format.metric else _join_resumed(own, format, left_out) for own in groups]


def runs_of(logs: list[Log], format: LogFormat, runs: str | None, left_out: LeftOut) -> list[RunFiles]:
    if runs == "files":
        return [RunFiles([log], format.runs_in([log], left_out)[0].name or _rank(log)) for log in logs]
    folders = _grouped(_without_evaluations(logs, format, left_out), lambda log: log.file.parent).values()
    if runs == "folders":
        return [RunFiles([log for run in format.runs_in(own, left_out) for log in run.logs]) for own in folders]
    found = [run for own in folders for run in format.runs_in(own, left_out)]
    return sorted(found, key=lambda run: natural(run.logs[0].file))


def seeds(runs: list[Placed]) -> Iterator[int]:
    """For the runs of one configuration: the stated seed, else the number in its name, else the lowest that is free."""
    stated = {run.stated.seed for run in runs}
    numbers = Counter(run.number for run in runs if run.stated.seed is None)
    usable = {number for number, times in numbers.items() if times == 1} - stated - {None}
    free = (number for number in count() if number not in stated and number not in usable)
    for run in runs:
        seed = run.number if run.stated.seed is None and run.number in usable else run.stated.seed
        yield next(free) if seed is None else seed


def is_evaluation(folder: str) -> bool:
    return bool(_EVALUATION.match(folder))


def is_training(folder: str) -> bool:
    return folder.lower().startswith("train")


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _rank(log: Log) -> str:
    return re.sub(r"\D.*", "", log.file.name)


def _stated(run: RunFiles) -> Stated:
    tasks = dict.fromkeys(log.stated.task for log in run.logs if log.stated.task)
    return reduce(operator.or_, (log.stated for log in run.logs), Stated("+".join(tasks)))


def _without_evaluations(logs: list[Log], format: LogFormat, left_out: LeftOut) -> Iterator[Log]:
    """A script may log its evaluations as it does its training: in eval.monitor.csv, or in eval/ beside train/."""
    evaluated = {}
    for log in logs:
        if _EVALUATION.search(log.file.name.partition("tfevents")[0]):
            evaluated[log] = log.file.parent
        elif is_evaluation(log.file.parent.name):
            evaluated[log] = log.file.parent.parent
    folders = {log.file.parent for log in logs if log not in evaluated}
    trained = folders | {folder.parent for folder in folders if is_training(folder.name)}
    for log in logs:
        if evaluated.get(log) in trained:
            left_out.add(log.file, format.noun, " of an evaluation, beside the log of its training")
        else:
            yield log


def _paths(found: list[RunFiles], root: Path, runs: str | None) -> Iterator[names.Name]:
    """A folder that holds several runs is a configuration, and so are the others of its series: ppo/0 and ppo/1."""
    folders = [run.logs[0].file.parent.relative_to(root) for run in found]
    shared = {folder for folder, times in Counter(folders).items() if times > 1}
    series = {(folder.parent, stem) for folder in shared if (stem := names.stem_of(folder.name)) is not None}
    for run, folder in zip(found, folders, strict=True):
        is_config = folder in shared or (folder.parent, names.stem_of(folder.name)) in series
        is_named_by_file = runs == "files" or (not runs and (run.name or is_config))
        stated = _stated(run)
        if folder in shared and stated.files and not runs:  # One file of settings can't give the seeds of all.
            stated.seed = None
        yield names.Name([*folder.parts, *[run.name] * bool(is_named_by_file or not folder.parts)], stated)


def _part_by_settings(runs: list[Placed]) -> None:
    """Runs of one name that state different settings are different configurations, named after the differences."""
    settings = {run: {"algorithm": run.stated.algorithm} | run.stated.params for run in runs if run.stated.params}
    taken = {run.config for run in runs}
    for config, own in _grouped(runs, lambda run: run.config).items():
        for run, title in _titles([run for run in own if run in settings]).items():
            settings[run][_TITLE] = title  # Last, so that it names a configuration only where nothing else does.
        tasks = list(_grouped(own, lambda run: run.stated.task).values())
        for same_task in tasks:  # Some writers state the settings last, so a run that crashed has none.
            if len(known := {identity(settings[run]): settings[run] for run in same_task if run in settings}) == 1:
                settings |= dict.fromkeys(same_task, *known.values())
        telling = _telling([[settings.get(run, {}) for run in same_task] for same_task in tasks])
        values = {run: {name: settings[run][name] for name in telling if name in settings.get(run, {})} for run in own}
        for same in _grouped(own, lambda run: identity(values[run])).values():  # noqa: B023
            if words := ",".join(f"{name}={_short(value)}" for name, value in values[same[0]].items()):
                taken.add(name := next(each for each in versions(f"{config}/{words}") if each not in taken))
                for run in same:
                    run.config, run.params = name, values[run]
    known_ones = list(settings.values())
    shared = [name for name in known_ones[0] if all(name in own for own in known_ones)] if known_ones else []
    varying = [name for name in shared if len({identity(own[name]) for own in known_ones}) > 1]
    for run, own_settings in settings.items():
        run.params = {name: own_settings[name] for name in varying} | run.params
        run.params.pop("algorithm", None)
        run.params.pop(_TITLE, None)


def _titles(runs: list[Placed]) -> dict[Placed, str]:
    """Empty if every run has its own, since those name the runs."""
    titles = {run: names.shared_part(run.stated.title) for run in runs}
    return titles if len({(run.stated.task, title) for run, title in titles.items()}) < len(runs) else {}


def _telling(tasks: list[list[dict[str, Any]]]) -> list[str]:
    """As few settings as tell each task's runs apart as well as all do. One that follows from others isn't needed."""

    def kinds(chosen: list[str]) -> int:
        return sum(len({tuple(identity(own.get(name, ...)) for name in chosen) for own in task}) for task in tasks)

    every = dict.fromkeys(name for task in tasks for own in task for name in own)
    chosen = [name for name in every if kinds([name]) > len(tasks)]
    most = kinds(chosen)
    for name in chosen[::-1]:
        if kinds(fewer := [other for other in chosen if other != name]) == most:
            chosen = fewer
    return chosen


def _short(value: Any) -> str:
    text = f"{value:.5g}" if isinstance(value, float) else value if isinstance(value, str) else inline(value)
    return " ".join(text.split())[-60:]


def _join_resumed(runs: list[Placed], format: LogFormat, left_out: LeftOut) -> list[Placed]:
    """A run that was resumed into another folder begins where an earlier one of its configuration and seed got to."""
    whole: list[Placed] = []
    spans = {log: span(log) for run in runs for log in run.logs}
    for run in sorted(runs, key=lambda run: spans[run.logs[0]][0]):
        first, start = run.logs[0], spans[run.logs[0]][0]
        earlier = [
            other
            for other in whole
            if other.stated.seed == run.stated.seed
            and (run.stated.seed is not None or start > spans[other.logs[0]][1] / 2)
            and continues(other.logs[0], first)
        ]
        if len(earlier) > 1:
            earlier = [other for other in earlier if start > 0.8 * spans[other.logs[-1]][1]] or earlier
        if not earlier:
            whole.append(run)
        elif len(earlier) == 1:
            earlier[0].logs += run.logs
        else:
            for log in run.logs:
                left_out.add(
                    log.file, format.noun, " of a resumed run, to be put in the folder of the run it goes on with"
                )
    return [run for run in runs if run in whole]
