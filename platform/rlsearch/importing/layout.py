"""Which files make a run, and which runs a configuration."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rlsearch.importing.found import Log

# PPO_1 and ppo_seed3 are runs of PPO and ppo; 0, seed3 and run-2 are runs of the folder above.
_NUMBERED = re.compile(r"(?:(?:seed|run|s)?[-_= ]?|(.*?[a-z].*?)(?:_|[-_](?:seed|run|s)[-_=]?))(\d{1,9})", re.I | re.A)


class Placed(NamedTuple):
    config: str
    seed: int
    logs: list[Log]


def natural(path: Path) -> list[list[str | int]]:
    """A key by which seed2 comes before seed10."""
    return [[int(s) if i % 2 else s for i, s in enumerate(re.split(r"([0-9]+)", part))] for part in path.parts]


def place(logs: list[Log], root: Path, are_one_run: Callable[[list[Log]], bool], runs: str | None) -> Iterator[Placed]:
    """`runs` says whether `files` or `folders` are the runs. By default folders are, if each one's files make one."""
    folders: dict[Path, list[Log]] = defaultdict(list)
    for log in logs:
        folders[log.file.parent.relative_to(root)].append(log)
    whole = {folder: runs != "files" and are_one_run(own) for folder, own in folders.items()}
    configs: dict[Path, list[tuple[str, list[Log]]]] = defaultdict(list)
    for folder, own in folders.items():
        if runs == "folders":
            configs[folder.parent].append((folder.name, own))
        elif all(whole.values()):
            configs[_config_of(folder, list(folders))].append((folder.name, own))
        elif whole[folder]:
            configs[folder].append(("", own))
        else:
            configs[folder] += [(re.sub(r"(?i)([._]monitor)?\.csv$", "", log.file.name), [log]) for log in own]
    for config, own_runs in configs.items():
        numbers = [int(match[2]) for name, _ in own_runs if (match := _NUMBERED.fullmatch(name))]
        seeds = numbers if len(set(numbers)) == len(own_runs) else range(len(own_runs))
        name = config.as_posix() if config.parts else root.resolve().name or "runs"
        yield from (Placed(name, seed, files) for seed, (_, files) in zip(seeds, own_runs, strict=True))


def _config_of(folder: Path, folders: list[Path]) -> Path:
    matches = {other: _NUMBERED.fullmatch(other.name) for other in folders if other.parent == folder.parent}
    stems = {other: match[1] or "" for other, match in matches.items() if match}
    if len(folder.parts) < 2:
        return Path(stems.get(folder, folder))
    if len(stems) == len(matches) and len(set(stems.values())) > 1:
        return folder.parent / stems[folder]
    return folder.parent
