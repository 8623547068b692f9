"""The host `senseact`."""

from rlsearch.contracts import Host
from rlsearch.hosts.ur5 import INCIDENTAL, Interruptible
from rlsearch_hosts.senseact.env import SenseActEnv
from rlsearch_hosts.senseact.settings import SenseActSettings


class _Env(Interruptible, SenseActEnv):
    pass


SENSEACT = Host(
    SenseActSettings,
    make=lambda params, seeds: _Env(**params.model_dump()),
    steps=150_000,
    robot=True,
    incidental=INCIDENTAL,
)
