"""The names of algorithms and hosts. A new one is a file of its own and a line here."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from rlsearch.contracts import Algorithm, Host
from rlsearch.errors import InputError, suggest

# A name that ends in a colon is a family: its entry is a function of the text after the colon.
ALGORITHMS = {
    "ppo": "rlsearch.algorithms.ppo:PPO",
    "trpo": "rlsearch.algorithms.trpo:TRPO",
    "epsilon-greedy": "rlsearch.algorithms.tabular:EPSILON_GREEDY",
    "r-max": "rlsearch.algorithms.tabular:R_MAX",
    "beb": "rlsearch.algorithms.tabular:BEB",
    "zeta-r-max": "rlsearch.algorithms.tabular:ZETA_R_MAX",
    "zeta-eb": "rlsearch.algorithms.tabular:ZETA_EB",
    "rllib:": "rlsearch.algorithms.rllib:rllib_algorithm",
}
HOSTS = {
    "ur5-sim": "rlsearch.hosts.ur5_sim:UR5_SIM",
    "ur5": "rlsearch.hosts.ur5:UR5",
    "senseact": "rlsearch.hosts.senseact:SENSEACT",
    "gridworld": "rlsearch.hosts.gridworld:GRIDWORLD",
    "gym:": "rlsearch.hosts.gym:gym_host",
}


def spelling(name: str, catalog: dict[str, str]) -> str:
    """`name` as the catalog spells it, whatever its letter case. The user's own names stay as they are."""
    head, colon, rest = name.strip().partition(":")
    return head.lower() + colon + rest.strip() if head.lower() + colon in catalog else name


def is_own(name: str) -> bool:
    """Whether `name` is the user's own `module:name`."""
    head, colon, _ = name.partition(":")
    return bool(colon) and head + colon not in ALGORITHMS | HOSTS


def algorithm(name: str, load: Callable[[str], Any]) -> Algorithm:
    """`load` finds the user's own function."""
    if is_own(name):
        from rlsearch.algorithms.own import own_algorithm

        return own_algorithm(load(name))
    return _built_in(name, ALGORITHMS, "algorithm")


def host(name: str, load: Callable[[str], Any]) -> Host:
    """`load` finds the user's own factory."""
    if is_own(name):
        from rlsearch.hosts.own import own_host

        return own_host(load(name))
    return _built_in(name, HOSTS, "host")


def _built_in(name: str, catalog: dict[str, str], kind: str) -> Any:
    head, colon, rest = name.partition(":")
    if head + colon not in catalog:
        names = [f"{known}NAME" if known.endswith(":") else known for known in catalog]
        raise InputError(f"unknown {kind} '{name}'. {suggest(name, names)}")
    entry = resolve_name(catalog[head + colon])
    return entry(rest) if colon else entry
