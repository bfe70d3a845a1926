"""NodePools as they stand in a cluster: what each can launch, and what it has launched."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from simulator.autoscaling.karpenter import ec2, seen_types
from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.daemon_sets import DaemonSet
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL
from simulator.autoscaling.karpenter.node_classes import NodeClass
from simulator.autoscaling.karpenter.node_pools import NodeClaim, NodePool
from simulator.autoscaling.karpenter.objects import CLASS_KINDS, KarpenterObjects
from simulator.autoscaling.karpenter.pool_types import PoolTypes, prepare
from simulator.autoscaling.pool_labels import KARPENTER_POOL
from simulator.autoscaling.provider import NODES, simulated_nodes
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.resources import from_scheduler_units, scheduler_units
from simulator.model.state import ClusterState
from simulator.model.types import Mask

_NO_TYPES = Catalogue.of(())
_NODES_SAMPLED_FOR_DAEMONS = 5


@dataclass(frozen=True, eq=False)
class Pool:
    """A NodePool in one state of a cluster. Amounts are in the scheduler's units."""

    spec: NodePool
    types: PoolTypes
    daemon_sets: tuple[DaemonSet, ...]
    nodes: list[Node]  # Those that exist.
    claims: list[NodeClaim]
    simulated: list[Node]

    @property
    def name(self) -> str:
        return self.spec.name

    def used(self, resource: str) -> int:
        """Return the capacity of its nodes and claims. Its status lags, so the larger counts."""
        reported = scheduler_units(resource, self.spec.used.get(resource, 0))
        new = [node for node in self.simulated if CLAIM_LABEL not in node.labels]
        return max(_capacity(self._launched, resource), reported) + _capacity(new, resource)

    @cached_property
    def remaining(self) -> Mapping[str, int]:
        """What is left of each limit."""
        limits = self.spec.limits.items()
        return {name: it // from_scheduler_units(name, 1) - self.used(name) for name, it in limits}

    def within_limits(self, catalogue: Catalogue) -> Mask:
        """Return the types whose whole capacity fits in what is left of every limit."""
        mask = np.full(len(catalogue), self.remaining.get(NODES, 1) >= 1)
        for resource, left in self.remaining.items():
            mask &= catalogue.capacity_of(resource) <= left
        return mask

    def headroom(self, node: Node) -> float:
        """Return how many more such nodes the limits allow."""
        amounts = ((left, _capacity([node], name)) for name, left in self.remaining.items())
        return min((left // each for left, each in amounts if each), default=math.inf)

    def all_types(self) -> Iterator[PoolTypes]:
        """Yield its catalogue's types and then, in case those don't do, the ones that it has."""
        yield self.types
        if self.nodes or self.claims:
            yield self._seen_types

    def in_flight(self) -> Iterator[NodeClaim]:
        """Yield the claims whose nodes are on their way, and have not been simulated yet."""
        if starting := [it for it in self.claims if not it.is_initialized]:
            simulated = {node.labels.get(CLAIM_LABEL) for node in self.simulated}
            nodes: dict[str | None, Node] = {node.name: node for node in self.nodes}
            for claim in starting:
                node = nodes.get(claim.node_name)
                if claim.node.name not in simulated and claim.is_awaited(node):
                    yield claim

    @cached_property
    def _launched(self) -> list[Node]:
        leaving = {it.node_name for it in self.claims if it.is_deleting}
        nodes = {node.name: node for node in self.nodes if node.name not in leaving}
        unregistered = (
            it for it in self.claims if not it.is_deleting and it.node_name not in nodes
        )
        return [*nodes.values(), *(it.node for it in unregistered)]

    @cached_property
    def _seen_types(self) -> PoolTypes:
        template, nodes = self.spec.template, (*self.nodes, *(it.node for it in self.claims))
        catalogue = seen_types.catalogue(nodes, self.types.catalogue.known, template.provider)
        return prepare(((template, catalogue, self.daemon_sets),))[0]


def pools_in(state: ClusterState, objects: KarpenterObjects) -> list[Pool]:
    """Return every pool, in Karpenter's order."""
    return state.cached((pools_in, objects), lambda: _pools_in(state, objects))


def _pools_in(state: ClusterState, objects: KarpenterObjects) -> list[Pool]:
    nodes, simulated = _nodes_by_pool(state.nodes), simulated_nodes(state.nodes)
    claims, listed = _claims_by_pool(objects), tuple(objects.daemon_sets.values())
    are_listed = bool(listed) or state.listing.covers("DaemonSet")
    inputs = {
        pool.name: (
            pool.template,
            _catalogue(objects, pool),
            listed if are_listed else _daemons_seen(state, nodes.get(pool.name, [])),
        )
        for pool in objects.ordered_pools
    }
    usable = [name for name in inputs if objects.pools[name].is_usable]
    types = dict(zip(usable, prepare(tuple(inputs[name] for name in usable)), strict=True))
    return [
        Pool(
            objects.pools[name],
            types.get(name) or prepare((own,))[0],
            own[2],
            nodes.get(name, []),
            claims.get(name, []),
            simulated.get(name, []),
        )
        for name, own in inputs.items()
    ]


def _catalogue(objects: KarpenterObjects, pool: NodePool) -> Catalogue:
    template = pool.template
    if objects.catalogue is not None:
        return objects.catalogue
    key = CLASS_KINDS.get(template.provider, ""), template.node_class
    if template.provider not in CLASS_KINDS or key in objects.faults:
        return _NO_TYPES
    node_class = objects.classes.get(key) or NodeClass(template.provider)
    if template.kubelet is not None:
        node_class = replace(node_class, kubelet=template.kubelet)
    return ec2.catalogue(node_class)


def _daemons_seen(state: ClusterState, nodes: list[Node]) -> tuple[DaemonSet, ...]:
    """Return the DaemonSets that run on one of a pool's nodes: the one that has the fewest."""
    samples = (state.daemon_pods_on(node.name) for node in nodes[:_NODES_SAMPLED_FOR_DAEMONS])
    fewest = min((it for it in samples if it), key=len, default=())
    return tuple(map(DaemonSet.of_pod, fewest))


def _capacity(nodes: list[Node], resource: str) -> int:
    if resource == NODES:
        return len(nodes)
    return sum((node.capacity or node.allocatable).get(resource, 0) for node in nodes)


@cached_on_table
def _nodes_by_pool(nodes: NodeTable) -> dict[str | None, list[Node]]:
    by_pool: dict[str | None, list[Node]] = {}
    for node in nodes.nodes:
        if node.pool is None:
            by_pool.setdefault(node.labels.get(KARPENTER_POOL), []).append(node)
    return by_pool


@lru_cache(maxsize=8)
def _claims_by_pool(objects: KarpenterObjects) -> dict[str | None, list[NodeClaim]]:
    by_pool: dict[str | None, list[NodeClaim]] = {}
    for _, claim in sorted(objects.claims.items()):
        by_pool.setdefault(claim.pool, []).append(claim)
    return by_pool
