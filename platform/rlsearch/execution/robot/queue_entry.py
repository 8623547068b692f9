"""Who wants a device. The entry travels with a run, from the driver to the workstation."""

from dataclasses import dataclass, field

import psutil

from rlsearch_hosts.ur5.workstation.queue import Claim


@dataclass(frozen=True)
class QueueEntry:
    claim: Claim
    emulated: bool | None = None
    """What the study's earlier runs were, if it has any, so that this one is not of the other kind."""
    session: str | None = None
    """Names the search, so that its driver can reach its runs directly."""
    gives_signs: bool = False
    """Whether the driver keeps telling the workstation that it is alive, as it does on a cluster."""
    born: float = field(default_factory=lambda: psutil.Process().create_time())
