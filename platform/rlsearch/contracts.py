"""What an algorithm and a host provide. `catalog.py` names the built-in ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
from pydantic import ConfigDict

from rlsearch.run import Run
from rlsearch.seeds import Seeds
from rlsearch_hosts.parameters import Parameters

RETURN_SCORES = ("average_return", "final_return", "eval_return")


class AnyParameters(Parameters):
    """For code that declares no parameters: whatever the user gives is passed on."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class Algorithm:
    """A learner."""

    params: type[Parameters]
    train: Callable[[Any, gymnasium.Env, Run], None]
    """Trains once, and tells the run its episodes, curves, scores and policy."""
    check: Callable[[Any, gymnasium.Env], None] = lambda params, env: None
    """Raises ValueError, with the reason, if these parameters can't run on this environment. Takes no step."""
    compile: Callable[[gymnasium.Env], None] = lambda env: None
    """Compiles, or loads from the cache, every kernel that a run on this environment uses. Never steps it."""
    resources: Callable[[Any], dict[str, float]] = lambda params: {"CPU": 1}
    """What one run asks of Ray."""
    scores: tuple[str, ...] | None = RETURN_SCORES
    """The scores that a run gives, the default objective first; None if they aren't known beforehand."""
    revision: int = 1
    """Raised by every release that changes a run's numbers, so that a study never mixes the two."""


@dataclass(frozen=True)
class Host:
    """Where a run happens."""

    params: type[Parameters]
    make: Callable[[Any, Seeds], gymnasium.Env]
    """Builds a run's environment; raises ValueError for bad input. A robot is not contacted before `reset`."""
    steps: int | None = None
    """The default length of a run."""
    files: tuple[str, ...] = ()
    """Parameters whose strings, alone or in a list, are paths. The study keeps a copy of each file."""
    incidental: tuple[str, ...] = ()
    """Parameters that don't bear on a run's numbers, such as an address, and so may change within a study."""
    robot: bool = False
    """Whether runs queue for the arm."""
    revision: int = 1
    """As `Algorithm.revision`."""
