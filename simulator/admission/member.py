"""One of the clusters that share a queue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simulator.admission.jobs import QueueRules
from simulator.admission.ledger import Ledger
from simulator.admission.shares import Shares
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster

DRAINED = "cluster_drained"
UNREACHABLE = "cluster_unreachable"
NO_SLOT = "cluster_full"


@dataclass(slots=True)
class Member:
    """A cluster as one cycle sees it. The only cluster of a queue needs no name."""

    name: str
    cluster: Cluster | None
    """With none, only order, shares and queue limits apply."""
    ledger: Ledger
    """The jobs that are live on it. They count towards their queues even while it is closed."""
    pools: Sequence[NodePool] = ()
    closed: str | None = None
    """Why it takes no job now: `DRAINED` or `UNREACHABLE`."""
    slots: int | None = None
    """How many more jobs it takes, if it has a limit of its own."""
    is_enforced: bool = True
    """Or else it takes jobs for which it has no room, and its verdict only ranks it."""
    all_fit: bool = False
    """The caller vouches that it has room for every job."""
    has_stalled_launch: bool = False
    """Then it comes last for a launch. It is not closed, since the cause may be one job's alone."""


def shares_of(members: Sequence[Member], queues: Mapping[str, QueueRules]) -> Shares:
    """Bring each member's ledger up to date, and return what the queues use on all of them."""
    clusters, usages = {}, []
    for it in members:
        defaults = clusters[it.name] = it.cluster or Cluster()
        usage = (
            it.ledger.usage(defaults) if it.all_fit else it.ledger.catch_up(it.cluster, it.pools)
        )
        usages.append(usage)
    return Shares(clusters, usages, queues)
