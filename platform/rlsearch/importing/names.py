"""What a run's path says of its configuration, task and seed.

The configuration is the path without whatever only tells one run from another. Any other difference keeps runs apart.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from rlsearch.importing.stated import Stated

_CLEANRL = re.compile(r"(?P<task>.+?)__(?P<algorithm>.+)__(?P<seed>\d{1,18})__\d{9,}")
_TUNE = re.compile(
    r"(?P<trainable>.+?)_(?:[0-9a-f]{5}_\d{5}|[0-9a-f]{8})_\d+_(?P<values>.*?)_?\d{4}-\d\d-\d\d_[\d-]{8}.*"
)
_SEED = re.compile(r"(?:(?i:(?<![a-z])seed)|Seed)[-_= ]?(\d{1,18})(?!\.?\d)|(?<![^-_])[sS][-_=]?(\d{1,18})(?![^-_])")
_TIME = re.compile(
    r"(?<![\d.=])(?:20\d\d([-_.]?)[01]\d\1[0-3]\d(?:[-_T ]{1,2}[0-2]\d(?:[-_:.h]?[0-5]\d){1,2}(?:[.-]\d{6})?)?"
    r"|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d|1[3-9]\d{8}(?:\.\d+|\d{3})?)(?!\d)"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_RUN = r"(?:run|rep|repeat|version)[-_= ]?"
_NUMBERED = re.compile(rf"(?i)(?:(?:{_RUN})?|(?P<stem>.+?)(?:[-_]{_RUN}|(?P<bare>_)))(?P<number>\d{{1,9}})")
_UNNAMED = re.compile(r"(?i)run|(first|second|third|fourth|fifth)([-_ ]run)?")
_TASK = re.compile(r"(?<![A-Za-z0-9])([A-Z][A-Za-z0-9]*)-v\d+(?![A-Za-z0-9])")
# A number after one of these words is a setting: layers_2. After a size, 1, 2 and so on count runs: big_batch_1.
_COUNTS = re.compile(r"(?i)(^|[-_])n?(layers?|envs|epochs?|depth|stack|workers|trial|config|cfg|variant|[a-z]+_0)$")
_SIZES = re.compile(r"(?i)(batch|bs|size|steps?|hidden|units|width|dim|horizon|buffer|freq|interval|lr|gamma|clip)$")
_GAP = "\0"
"""Stands where something was taken out of a name."""


@dataclass
class Name:
    parts: list[str]
    """The run's folders below the path, and last its file's own name if it has one."""
    stated: Stated
    """What the run's files state, and then what its path does."""
    number: int | None = None
    """Its place among the runs of its configuration, such as the 2 of PPO_2."""
    seed_is_last: bool = False
    """Whether the last of `parts` ended in a seed."""
    level: int = field(init=False)
    """The first of `parts` that is the run's own."""

    def __post_init__(self) -> None:
        self.level = len(self.parts) - 1

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(filter(None, map(_closed, self.parts)))

    @property
    def above(self) -> tuple[str, ...]:
        return tuple(filter(None, map(_closed, self.parts[: self.level])))


def read_paths(names: list[Name]) -> list[str]:
    """Fills in each name, and returns its configuration's. That is empty for the runs of the imported folder itself."""
    inside = Counter(tuple(name.parts[:depth]) for name in names for depth in range(1, len(name.parts)))
    seeds_agree = all(len({_number(m) for part in name.parts for m in _SEED.finditer(part)}) < 2 for name in names)
    for name in names:
        alone = [inside[tuple(name.parts[: place + 1])] == 1 for place in range(len(name.parts))]
        _take_library_name(name)
        _take_seed(name, seeds_agree)
        _take_run_folder(name, alone)
        _take_times(name)
    _take_numbers(names)
    for name in names:
        _take_task(name)
    below: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for labels in {name.labels for name in names}:
        for depth in range(len(labels) + 1):
            below[labels[:depth]].add(labels)
    return [
        "/".join(name.above if len(below[name.above]) == 1 and _adds_nothing(name) else name.labels) for name in names
    ]


def read_last(name: Name) -> str:
    """Where the user has said that the last part names a run. Returns the configuration's name."""
    own = Name(name.parts[-1:], name.stated)
    _take_library_name(own)
    kept = own.labels if own.parts != name.parts[-1:] else ()
    read_paths([own])
    name.stated, name.number = own.stated, own.number
    return "/".join([*name.parts[:-1], *kept])


def stem_of(part: str) -> str | None:
    """What the name of a numbered folder shares with the others of its series."""
    return (match["stem"] or "") if (match := _NUMBERED.fullmatch(part)) else None


def shared_part(title: str) -> str:
    """What the runs of one configuration have in common, of a title that a script gave each."""
    rest = _closed(_TIME.sub(_GAP, _SEED.sub(_GAP, title)))
    return rest if (stem := stem_of(rest)) is None else stem


def _adds_nothing(name: Name) -> bool:
    """Whether the folders above are name enough for the one configuration in them."""
    own = name.labels[len(name.above) :]
    return bool(name.above) and (name.stated.algorithm not in own or name.stated.algorithm == name.above[-1])


def _take_library_name(name: Name) -> None:
    """CleanRL, the Zoo and Tune name a run's folder in ways of their own."""
    for place, part in enumerate(name.parts):
        if match := _CLEANRL.fullmatch(part):
            name.stated |= Stated(match["task"], match["algorithm"], int(match["seed"]))
            name.parts[place], name.level = match["algorithm"], place
            if place and name.stated.task == f"{name.parts[place - 1]}/{match['task']}":
                name.parts[place - 1] = ""
        elif match := _TUNE.fullmatch(part):
            algorithm, _, rest = match["trainable"].partition("_")
            task = rest if _TASK.fullmatch(rest) or rest == name.stated.task.replace("/", "_") else ""
            name.stated |= Stated(task, algorithm if task else match["trainable"])
            # Tune rounds the values in a name, and cuts it short.
            values = "" if name.stated.params else f"/{match['values']}".rstrip("/")
            name.parts[place], name.level = name.stated.algorithm + values, place
        elif name.stated.is_trial and place == len(name.parts) - 1:
            name.parts[place] = ""


def _take_seed(name: Name, all_agree: bool) -> None:
    """The last in the path. Where paths hold several that differ, the others are part of the configuration."""
    found = [(place, match) for place, part in enumerate(name.parts) for match in _SEED.finditer(part)]
    if found:
        name.stated = Stated(seed=_number(found[-1][1])) | name.stated
        name.seed_is_last = found[-1][0] == len(name.parts) - 1 and found[-1][1].end() == len(name.parts[-1])
    for place, match in reversed(found if all_agree else found[-1:]):
        part = name.parts[place]
        name.parts[place], name.level = part[: match.start()] + _GAP + part[match.end() :], min(name.level, place)


def _take_run_folder(name: Name, alone: list[bool]) -> None:
    """As in run_3/tensorboard/. `alone` says which of its folders hold no other run."""
    for place, part in enumerate(name.parts[: name.level]):
        if (
            alone[place]
            and name.stated.seed is None
            and (match := re.search(rf"(?i)(?<![^-_]){_RUN}(\d{{1,9}})$", part))
        ):
            name.parts[place], name.level, name.number = part[: match.start()] + _GAP, place, int(match[1])
            return


def _take_times(name: Name) -> None:
    """Folders at the top that differ in their time alone may be any experiments, unless more is known of them."""
    if len(name.parts) > 1 or name.stated.seed is not None or name.stated.params:
        name.parts[name.level :] = [_TIME.sub(_GAP, part) for part in name.parts[name.level :]]


def _take_numbers(names: list[Name]) -> None:
    """PPO_1 and PPO_2 are runs of PPO, and 0 and run-2 are runs of the folder above. batch_64 is a configuration."""
    series: dict[tuple[tuple[str, ...], str], list[tuple[Name, re.Match[str]]]] = defaultdict(list)
    for name in names:
        if not name.parts:
            continue
        # A number in front of the seed is no run's: net_2_seed1.
        last = name.parts[-1] if name.seed_is_last else _closed(name.parts[-1])
        if _UNNAMED.fullmatch(last):
            name.parts[-1] = ""
        elif match := _NUMBERED.fullmatch(last):
            series[tuple(name.parts[:-1]), match["stem"] or ""].append((name, match))
    for (above, stem), own in series.items():
        are_settings = _are_settings({int(match["number"]) for _, match in own}, stem, "".join(above[-1:]))
        are_settings |= _crosses_the_seeds([name for name, _ in own], stem)
        for name, match in own:
            is_bare = match["bare"] or match[0].isdigit()
            is_known = name.stated.params and (not stem or stem == name.stated.task.replace("/", "-"))
            if is_known or not is_bare or not are_settings:
                name.parts[-1], name.number = stem, int(match["number"]) if name.number is None else name.number


def _are_settings(numbers: set[int], stem: str, folder: str) -> bool:
    word = stem or folder
    count_up = min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)
    if _COUNTS.search(word) or (_SIZES.search(word) and not count_up):
        return True
    if len(numbers) > 2 and max(numbers) >= 8 and all(n.bit_count() == 1 for n in numbers):
        return True
    are_round = all(n >= 8 and (n.bit_count() == 1 or (bool(stem) and n % 10 == 0)) for n in numbers)
    return are_round and len(numbers) > 1


def _crosses_the_seeds(names: list[Name], stem: str) -> bool:
    """As seed1_entropy_0 and seed1_entropy_1 do. Stable-Baselines3 numbers a second start: PPO_2, or ppo_seed1_2."""
    seeds = Counter(name.stated.seed for name in names)
    is_a_start = re.search("[A-Z][A-Z0-9]{2}", stem) or any(
        re.search(rf"{_GAP}_\d+$", name.parts[-1]) for name in names
    )
    has_several = len({_closed(name.parts[-1]) for name in names}) > 1 and min(seeds.values()) > 1
    return bool(stem) and None not in seeds and has_several and not is_a_start


def _take_task(name: Name) -> None:
    for place, part in enumerate(name.parts):
        for match in () if name.stated.task else _TASK.finditer(part):
            # The Zoo's event files lie in a folder that is named after the task.
            if (match[0] == part and place < name.level) or _is_gymnasiums(match[1]):
                name.stated |= Stated(match[0])
    if name.stated.task:
        task = re.compile(rf"(?<![A-Za-z0-9]){re.escape(name.stated.task.replace('/', '-'))}(?![A-Za-z0-9])")
        name.parts = [task.sub(_GAP, part) for part in name.parts]


def _is_gymnasiums(task: str) -> bool:
    import gymnasium

    return any(spec.name == task for spec in gymnasium.registry.values()) or task.endswith(("NoFrameskip", "BulletEnv"))


def _number(seed: re.Match[str]) -> int:
    return int(seed[1] or seed[2])


def _closed(part: str) -> str:
    """Without its gaps, and the separators that went with what was there."""
    part = re.sub(rf"^[-_,. /{_GAP}]*{_GAP}[-_,. ]*|(?<=/){_GAP}[-_,. ]*(?=.)", "", part)
    return re.sub(rf"[-_,. /]*{_GAP}", "", part)
