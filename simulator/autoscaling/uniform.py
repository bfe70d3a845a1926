"""Pools whose nodes are all alike, as declared pools and node groups are."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from simulator import framework
from simulator.autoscaling.provider import (
    NODES,
    NodeTemplate,
    Offer,
    PoolKind,
    PoolLimit,
    PoolStatus,
    simulated_nodes,
)
from simulator.model.labels import HOSTNAME, REGION, TOPOLOGY_ALIASES, ZONE
from simulator.model.node import Node
from simulator.model.node_table import NodeTable
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.types import Labels
from simulator.rejections import PoolUnavailable, Rejection, rejections

# The kubelet and the cloud set these on every node, so a pool need not declare them.
STANDARD_LABELS = ("kubernetes.io/os", "kubernetes.io/arch", REGION, ZONE)
_ONE = 1000


@dataclass(frozen=True)
class UniformPool:
    """A pool with a maximum, and a template for each zone and platform that it adds nodes in."""

    name: str
    kind: PoolKind
    max_nodes: int
    members: tuple[str, ...]  # Its nodes, other than those that the simulator adds.
    templates: tuple[NodeTemplate, ...]
    unavailable: str | None = None  # Why it adds no node for now.

    def nodes(self, state: ClusterState) -> tuple[str, ...]:
        return (*self.members, *(it.name for it in simulated_nodes(state.nodes).get(self.name, ())))

    def headroom(self, state: ClusterState) -> int:
        """Return how many more nodes it can add."""
        added = simulated_nodes(state.nodes).get(self.name, ())
        return self.max_nodes - len(self.members) - len(added)

    def suits(self, state: ClusterState, pod: Candidate) -> bool:
        """Whether the pod could run on one of its new nodes, were the pool to add one."""
        return any(capacity(it, pod) and it.takes(state, pod) for it in self.templates)


@dataclass(frozen=True)
class UniformPools:
    """The `Provider` for such pools. Which of them grows is the autoscaler's own choice."""

    pools: Sequence[UniformPool]
    takes_first_offer = False

    def can_grow(self, state: ClusterState) -> bool:
        return any(self._growing(state))

    def offers(self, state: ClusterState, pod: Candidate, count: int) -> Iterator[Offer]:
        # A filter that reads beyond one node may judge each new node differently.
        one_by_one = not all(it.reads_one_node for it in framework.active_filters(state, pod))
        for pool in self._growing(state):
            for template in pool.templates:
                if each := capacity(template, pod):
                    needed = 1 if one_by_one else math.ceil(count / each)
                    yield Offer(template, min(needed, pool.headroom(state)))

    def rejections(self, state: ClusterState, pod: Candidate) -> Iterator[Rejection]:
        unsuitable: list[NodeTemplate] = []
        for pool in self.pools:
            if not pool.suits(state, pod):
                unsuitable += pool.templates[:1]
            elif pool.unavailable:
                yield Rejection((), (pool.name,), (PoolUnavailable(pool.unavailable),), ())
        if unsuitable:  # Add one node from each such pool, and ask why it is ruled out.
            state = state.copy()
            added = [template.add_to(state, 1)[0].name for template in unsuitable]
            yield from rejections(state, pod, among=state.nodes.named(added))

    def limits(self, state: ClusterState, pod: Candidate) -> Iterator[PoolLimit]:
        for pool in self.pools:
            if pool.headroom(state) < 1 and pool.suits(state, pod):
                used = len(pool.nodes(state)) * _ONE
                yield PoolLimit(pool.name, pool.kind, NODES, pool.max_nodes * _ONE, used, _ONE)

    def doubts(self, state: ClusterState, pod: Candidate) -> Iterator[str]:
        return iter(())

    def statuses(self, state: ClusterState) -> Iterator[PoolStatus]:
        for pool in self.pools:
            nodes, samples = pool.nodes(state), [it.node for it in pool.templates]
            yield PoolStatus(
                pool.name,
                pool.kind,
                nodes,
                limits={NODES: pool.max_nodes * _ONE},
                used={NODES: len(nodes) * _ONE},
                labels=shared_labels(samples),
                taints=samples[0].taints if samples else (),
                problem=pool.unavailable if samples else "has no node to judge its shape by",
            )

    def _growing(self, state: ClusterState) -> Iterator[UniformPool]:
        available = (pool for pool in self.pools if pool.templates and not pool.unavailable)
        return (pool for pool in available if pool.headroom(state) > 0)


def capacity(template: NodeTemplate, pod: Candidate) -> int:
    """Count the copies of a pod that one new node could hold.

    It is an upper bound, since filters that read the rest of the cluster are not asked.
    """
    alone = ClusterState(NodeTable())
    (node,) = template.add_to(alone, 1)
    if framework.unsuitable_nodes(alone, pod)[0]:
        return 0
    requests = pod.footprint.requests.items()
    by_resources = max(min(int(alone.free(name)[0] // amount) for name, amount in requests), 0)
    filters = [it for it in framework.active_filters(alone, pod) if it.reads_one_node]
    for count in range(by_resources if filters else 0):
        if any(nodes[0] for it in filters for _, nodes in it.run(alone, pod)):
            return count
        alone.add_pod(pod.bound(f"copy #{count}", node.name))
    return by_resources


def templates_like(
    node: Node, daemons: Iterable[Pod], samples: Sequence[Node], fixed: Labels
) -> tuple[NodeTemplate, ...]:
    """Return a template of the node for each zone and platform that the samples are in.

    The `fixed` labels win over those that the samples give.
    """
    variants: list[Labels] = []
    for sample in samples or [node]:
        # CSI drivers repeat the zone under keys of their own, by which volumes select nodes.
        own = {k: v for k, v in sample.labels.items() if k in STANDARD_LABELS or _is_zone(k)}
        own = in_zone(own, fixed[ZONE]) if ZONE in fixed else own
        labels = {"kubernetes.io/os": "linux", **node.labels, **own, **fixed}
        if labels not in variants:
            variants.append(labels)
    pods = tuple(daemons)
    return tuple(NodeTemplate(replace(node, labels=labels), pods) for labels in variants)


def in_zone(labels: Labels, zone: str) -> dict[str, str]:
    """Return the labels with another zone, under every key that names one."""
    return {key: zone if _is_zone(key) else value for key, value in labels.items()}


def shared_labels(nodes: Sequence[Node]) -> dict[str, str]:
    """Return the labels that all the nodes have, other than a hostname."""
    first = nodes[0].labels.items() if nodes else ()
    return {
        key: value
        for key, value in first
        if key != HOSTNAME and all(node.labels.get(key) == value for node in nodes)
    }


def daemons_on(state: ClusterState, nodes: Iterable[Node]) -> tuple[Pod, ...]:
    """Return the DaemonSet pods of the node that has the fewest."""
    return min((state.daemon_pods_on(node.name) for node in nodes), key=len, default=())


def _is_zone(key: str) -> bool:
    return TOPOLOGY_ALIASES.get(key, key) == ZONE
