"""The host `ur5-sim`."""

from rlsearch.contracts import Host
from rlsearch_hosts.ur5.simulator import SimulatorParameters, UR5Reacher2D

UR5_SIM = Host(SimulatorParameters, make=lambda params, seeds: UR5Reacher2D(**params.model_dump()), steps=150_000)
