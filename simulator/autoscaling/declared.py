"""The pools that the config's `nodePools` declares: their nodes, and what the next is like."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from simulator.autoscaling.pool_labels import POOL_LABELS
from simulator.autoscaling.provider import PoolKind
from simulator.autoscaling.uniform import (
    STANDARD_LABELS,
    UniformPool,
    daemons_on,
    shared_labels,
    templates_like,
)
from simulator.model.node import Node, parse_allocatable
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.state import ClusterState
from simulator.model.taints import Taint
from simulator.model.types import Json, Labels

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

    def stands_for(self, name: str) -> bool:
        """Whether its name, or a pool label that it declares, is that of an autoscaler's pool."""
        return name == self.name or any(self.labels.get(key) == name for key in POOL_LABELS)

    def claim_on(self, node: Node) -> tuple[bool, bool, int] | None:
        """Rate how well the node matches this pool, or return None if it does not at all."""
        if not self.labels.items() <= node.labels.items():
            return None
        named = any(node.labels.get(it) == self.name for it in POOL_LABELS)
        same_size = all(
            abs(node.allocatable.get(resource, 0) - amount) <= amount / 10
            for resource, amount in self.allocatable.items()
            if resource not in _DEFAULT_ALLOCATABLE
        )
        labelled = bool(self.labels.keys() - STANDARD_LABELS)
        if named or labelled or (same_size and self.taints == node.recovered().taints):
            return named, same_size, len(self.labels)
        return None


@cached_on_table
def members(nodes: NodeTable, pools: tuple[NodePool, ...]) -> dict[str | None, list[Node]]:
    """Group the cluster's own nodes by the name of their pool. Those of no pool are under None."""
    by_pool: dict[str | None, list[Node]] = {None: []} | {pool.name: [] for pool in pools}
    for node in nodes.nodes:
        if node.pool is None:
            matches = {pool.name: match for pool in pools if (match := pool.claim_on(node))}
            by_pool[max(matches, key=matches.__getitem__, default=None)].append(node)
    return by_pool


def declared_pools(state: ClusterState, pools: tuple[NodePool, ...]) -> Iterator[UniformPool]:
    """Complete each pool from its own nodes or, if it has none, from the cluster's."""
    real = [node for node in state.nodes.nodes if node.pool is None]
    for pool in pools:
        own = members(state.nodes, pools)[pool.name]
        node = Node(
            pool.name, _labels(state, pool, own), pool.taints, _size(pool, own), pool=pool.name
        )
        templates = templates_like(node, daemons_on(state, own), own or real, pool.labels)
        names = tuple(it.name for it in own)
        yield UniformPool(pool.name, PoolKind.DECLARED, pool.max_nodes, names, templates)


def _labels(state: ClusterState, pool: NodePool, own: Sequence[Node]) -> Labels:
    if own:
        return shared_labels(own)
    return {key: pool.name for key in POOL_LABELS if state.nodes.topology(key).values}


def _size(pool: NodePool, own: Sequence[Node]) -> Mapping[str, int]:
    return {**_DEFAULT_ALLOCATABLE, **(own[0].allocatable if own else {}), **pool.allocatable}
