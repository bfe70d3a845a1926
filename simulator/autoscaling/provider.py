"""The protocol through which every kind of autoscaler offers new nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Protocol

from simulator import framework
from simulator.model.labels import HOSTNAME
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.taints import Taint
from simulator.rejections import Rejection

NODES = "nodes"
"""The resource that a limit on the number of nodes is about. Each node takes a thousand."""


# In thousandths. Every provider keeps at least this much of a node from pods.
_LEAST_RESERVED = {"cpu": 10, "memory": 1000 * 2**20}


class PoolKind(StrEnum):
    """Where Berth knows a pool from."""

    DECLARED = "nodePools"
    NODE_GROUP = "node group"
    KARPENTER = "Karpenter"


class NodeTemplate(NamedTuple):
    """A node that a pool could add, with `pool` set, and the DaemonSet pods that it would run."""

    node: Node
    daemons: tuple[Pod, ...]

    def add_to(self, state: ClusterState, count: int) -> list[Node]:
        """Add `count` such nodes with their DaemonSet pods, and return the nodes.

        They are named after the template's node: `batch-new-1`, `batch-new-2` and so on.
        """
        nodes: list[Node] = []
        number = 0
        while len(nodes) < count:
            number += 1
            name = f"{self.node.name}-new-{number}"
            if name not in state.nodes.rows:
                labels = {**self.node.labels, HOSTNAME: name}
                nodes.append(replace(self.node, name=name, labels=labels))
        state.add_nodes(nodes)
        for node in nodes:
            for pod in self.daemons:
                state.add_pod(pod._replace(name=f"{pod.name} on {node.name}", node=node.name))
        return nodes

    def takes(self, state: ClusterState, pod: Candidate) -> bool:
        """Whether the pod would pass every filter on such a node, were it added to the cluster."""
        grown = state.copy()
        (node,) = self.add_to(grown, 1)
        return bool(framework.feasible_nodes(grown, pod)[grown.nodes.rows[node.name]])


class Offer(NamedTuple):
    """A kind of node that would hold a pod, and how many of it may be added at once."""

    template: NodeTemplate
    nodes: int  # At least one, within the pool's limits, and no more than the pods need.
    awaited: tuple[Pod, ...] = ()  # For a node that is on its way, the pending pods that it is for.

    def has_room_for(self, pod: Candidate) -> bool:
        """Whether the awaited pods leave enough of each resource. DaemonSets are not counted."""
        return all(
            amount + sum(it.footprint.requests.get(name, 0) for it in self.awaited)
            <= self.template.node.allocatable.get(name, 0)
            for name, amount in pod.footprint.requests.items()
        )


@dataclass(frozen=True)
class PoolLimit:
    """A limit that keeps a pool from adding a node that would suit. Amounts are in thousandths."""

    pool: str
    kind: PoolKind
    resource: str  # NODES, or a resource such as cpu.
    limit: int
    used: int
    wanted: int  # What the smallest node that would suit takes.


@dataclass(frozen=True)
class PoolStatus:
    """A pool as it is now. Amounts are in thousandths, by NODES or a resource."""

    name: str
    kind: PoolKind
    nodes: tuple[str, ...]
    limits: Mapping[str, int]
    used: Mapping[str, int]
    labels: Mapping[str, str] = field(default_factory=dict)  # Those that all its nodes get.
    taints: tuple[Taint, ...] = ()
    requirements: tuple[str, ...] = ()  # In the syntax of `kubectl --selector`.
    problem: str | None = None  # Why it adds no node now, or why Berth can't tell what it adds.
    empty_for: float | None = None  # After how many seconds an empty node is removed, if it is.
    prices: Mapping[str, float] = field(default_factory=dict)  # For an hour, by node, if known.


class Provider(Protocol):
    """An autoscaler, with its pools.

    It keeps no count of its own: the nodes that have been tried out so far are those in `state`
    that have a `pool`, and they count towards its limits.
    """

    @property
    def takes_first_offer(self) -> bool:
        """Whether its order of offers is the autoscaler's own, so that no later one is chosen."""

    def can_grow(self, state: ClusterState) -> bool:
        """Return False if it surely has no offer for any pod. It must be cheap."""

    def offers(self, state: ClusterState, pod: Candidate, count: int) -> Iterator[Offer]:
        """Yield nodes for `count` such pods, lazily, the likeliest first.

        The caller takes the first on which the pod passes every filter, binds pods, and asks again
        for those that are left.
        """

    def rejections(self, state: ClusterState, pod: Candidate) -> Iterator[Rejection]:
        """Yield why pools surely can't serve the pod, limits apart."""

    def limits(self, state: ClusterState, pod: Candidate) -> Iterator[PoolLimit]:
        """Yield the limits that alone keep a pool from adding a node for the pod."""

    def doubts(self, state: ClusterState, pod: Candidate) -> Iterator[str]:
        """Yield why it might add a node that it can't offer, and what would settle that.

        Each is a note for `unmodelled`: no capital at the start, and no full stop.
        """

    def statuses(self, state: ClusterState) -> Iterator[PoolStatus]:
        """Yield each pool."""


def least_capacity(resource: str, millis: int) -> int:
    """Return a lower bound on the capacity of any node that has this much allocatable."""
    return millis + _LEAST_RESERVED.get(resource, 0)


@cached_on_table
def simulated_nodes(nodes: NodeTable) -> Mapping[str, list[Node]]:
    """Return the nodes that pools have added in the simulator, by pool."""
    by_pool: dict[str, list[Node]] = {}
    for node in nodes.nodes:
        if node.pool is not None:
            by_pool.setdefault(node.pool, []).append(node)
    return by_pool
