"""Node pools: which nodes belong to one, and what its next node would be like."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from simulator.model.labels import HOSTNAME
from simulator.model.node import Node, parse_allocatable
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Pod
from simulator.model.state import ClusterState
from simulator.model.taints import Taint
from simulator.model.types import Json, Labels

KARPENTER_LABELS = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
NODE_GROUP_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
)
_POOL_LABELS = KARPENTER_LABELS + NODE_GROUP_LABELS
# The kubelet and the cloud set these on every node, so a pool need not declare them.
_STANDARD_LABELS = (
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
)
_DEFAULT_ALLOCATABLE = {"pods": 110, "ephemeral-storage": 2**50}


@dataclass(frozen=True)
class NodePool:
    """Nodes that an autoscaler makes on demand, up to `max_nodes`, counting those that exist."""

    name: str
    max_nodes: int
    allocatable: Mapping[str, int] = field(hash=False)
    labels: Labels = field(default_factory=dict, hash=False)
    taints: tuple[Taint, ...] = ()

    @classmethod
    def parse(cls, pool: Json) -> Self:
        """Read `{name, maxNodes, allocatable, labels, taints}`, the last three as on a Node."""
        return cls(
            pool["name"],
            pool["maxNodes"],
            parse_allocatable(pool["allocatable"]),
            dict(pool.get("labels") or {}),
            tuple(map(Taint.parse, pool.get("taints") or ())),
        )

    def claim_on(self, node: Node) -> tuple[bool, bool, int] | None:
        """Rate how well the node matches this pool, or return None if it does not at all."""
        if not self.labels.items() <= node.labels.items():
            return None
        named = any(node.labels.get(it) == self.name for it in _POOL_LABELS)
        same_size = all(
            abs(node.allocatable.get(resource, 0) - amount) <= amount / 10
            for resource, amount in self.allocatable.items()
            if resource not in _DEFAULT_ALLOCATABLE
        )
        labelled = bool(self.labels.keys() - _STANDARD_LABELS)
        if named or labelled or (same_size and self.taints == node.recovered().taints):
            return named, same_size, len(self.labels)
        return None


class NodeTemplate(NamedTuple):
    """A node that a pool could add, and the DaemonSet pods that would start on it."""

    pool: NodePool
    node: Node
    daemons: tuple[Pod, ...]

    def add_to(self, state: ClusterState, count: int) -> list[Node]:
        """Add `count` such nodes with their DaemonSet pods, and return the nodes."""
        nodes: list[Node] = []
        number = 0
        while len(nodes) < count:
            number += 1
            name = f"{self.pool.name}-new-{number}"
            if name not in state.nodes.rows:
                labels = {**self.node.labels, HOSTNAME: name}
                nodes.append(replace(self.node, name=name, labels=labels))
        state.add_nodes(nodes)
        for node in nodes:
            for pod in self.daemons:
                state.add_pod(pod._replace(name=f"{pod.name} on {node.name}", node=node.name))
        return nodes


@cached_on_table
def members(nodes: NodeTable, pools: tuple[NodePool, ...]) -> dict[str | None, list[Node]]:
    """Group the nodes by the name of their pool. Those of no pool are under None."""
    by_pool: dict[str | None, list[Node]] = {None: []} | {pool.name: [] for pool in pools}
    for node in nodes.nodes:
        if node.pool is not None and node.pool in by_pool:
            by_pool[node.pool].append(node)
            continue
        matches = {pool.name: match for pool in pools if (match := pool.claim_on(node))}
        by_pool[max(matches, key=matches.__getitem__, default=None)].append(node)
    return by_pool


def templates(
    state: ClusterState, pool: NodePool, pool_nodes: Sequence[Node]
) -> list[NodeTemplate]:
    """Return the kinds of node that the pool can add: one for each zone and platform.

    Those are taken from the pool's nodes or, if it has none, from the cluster's.
    """
    allocatable: Mapping[str, int] = _DEFAULT_ALLOCATABLE
    daemons: tuple[Pod, ...] = ()
    if not pool_nodes:
        shared = {key: pool.name for key in _POOL_LABELS if state.nodes.topology(key).values}
    else:
        shared = dict(set.intersection(*(set(node.labels.items()) for node in pool_nodes)))
        allocatable = {**allocatable, **pool_nodes[0].allocatable}
        daemons = min((_daemons(state, node) for node in pool_nodes), key=len)
    variants = []
    for standard in _standard_labels(pool_nodes or state.nodes.nodes):
        labels = {"kubernetes.io/os": "linux", **shared, **standard, **pool.labels}
        if labels not in variants:
            variants.append(labels)
    size = {**allocatable, **pool.allocatable}
    return [
        NodeTemplate(pool, Node(pool.name, labels, pool.taints, size, pool=pool.name), daemons)
        for labels in variants
    ]


def _standard_labels(nodes: Iterable[Node]) -> list[dict[str, str]]:
    seen = dict.fromkeys(tuple(map(node.labels.get, _STANDARD_LABELS)) for node in nodes)
    return [
        {key: value for key, value in zip(_STANDARD_LABELS, values, strict=True) if value}
        for values in seen
    ] or [{}]


def _daemons(state: ClusterState, node: Node) -> tuple[Pod, ...]:
    return tuple(pod for pod in state.pods_on(node.name) if pod.owner_kind == "DaemonSet")
