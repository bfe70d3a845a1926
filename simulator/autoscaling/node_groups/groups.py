"""Turns cluster-autoscaler's status and the nodes, present and past, into pools."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from simulator.apiserver.policies import Policies
from simulator.autoscaling.declared import NodePool, members
from simulator.autoscaling.node_groups import membership
from simulator.autoscaling.node_groups.status import NAME, GroupStatus, Status
from simulator.autoscaling.pool_labels import group_label
from simulator.autoscaling.provider import NodeTemplate, Offer, PoolKind
from simulator.autoscaling.uniform import (
    UniformPool,
    UniformPools,
    daemons_on,
    shared_labels,
    templates_like,
)
from simulator.model.labels import ZONE, Requirement
from simulator.model.node import Node
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState

_MAX_REMEMBERED = 1000
_LOWEST_PRIORITY = -10


class _PastNode(NamedTuple):
    node: Node
    daemons: tuple[Pod, ...]


@dataclass(frozen=True)
class NodeGroups:
    """What a cluster has shown of its node groups. It is replaced, and never altered."""

    status: Status | None = None
    past_nodes: Mapping[object, _PastNode] = field(default_factory=dict)
    """The last node to leave each group and zone, which gives the shape of a group at zero."""
    maximums: Mapping[str, int] = field(default_factory=dict)
    """By pool, a maximum to try in place of the status's."""

    @property
    def unreadable(self) -> Iterator[str]:
        if self.status and self.status.unreadable:
            yield (
                f"cluster-autoscaler's node groups, as the ConfigMap {NAME} "
                f"{self.status.unreadable}; declare them in nodePools"
            )

    def remembering(self, state: ClusterState, node: Node) -> Self:
        """Return the groups with the shape of a node that is about to be removed."""
        label = group_label(node.labels)
        if label is None or node.pool is not None or not node.allocatable:
            return self
        key = label, node.labels.get(ZONE)
        others = [entry for entry in self.past_nodes.items() if entry[0] != key]
        past = _PastNode(node, daemons_on(state, [node]))
        return replace(self, past_nodes=dict([*others[-_MAX_REMEMBERED:], (key, past)]))

    def at_rest(self) -> Self:
        """Return the groups as they are once backoffs have ended and nodes are healthy."""
        if self.status is None:
            return self
        groups = tuple(replace(group, unavailable=None) for group in self.status.groups)
        return replace(self, status=replace(self.status, groups=groups))

    def provider(
        self, state: ClusterState, declared: tuple[NodePool, ...], policies: Policies
    ) -> "ClusterAutoscaler":
        """Return the groups as pools, other than those that a declared pool stands for."""
        by_pool = members(state.nodes, declared)
        undeclared = {node.name for node in by_pool[None]}
        nodes = [node for node in state.nodes.nodes if node.pool is None]
        found = []
        for group in self.status.groups if self.status else ():
            own = [node for node in nodes if membership.is_member(node, group.id)]
            past = [
                it for it in self.past_nodes.values() if membership.is_member(it.node, group.id)
            ]
            samples = own or [it.node for it in past] or membership.from_siblings(nodes, group.id)
            if not _is_declared(group, samples, declared) and undeclared >= {it.name for it in own}:
                daemons = past[-1].daemons if past and not own else daemons_on(state, samples)
                found.append(_Group(group, own, samples, daemons))
        pools = [self._pool(name, it) for name, it in _named(found, by_pool.keys())]
        ids = {pool.name: it.status.id for pool, it in zip(pools, found, strict=True)}
        classes = policies.priority_classes.items()
        expendable = frozenset(name for name, it in classes if it.value < _LOWEST_PRIORITY)
        return ClusterAutoscaler(pools, ids, expendable, tuple(self.unreadable))

    def _pool(self, name: str, group: "_Group") -> UniformPool:
        return UniformPool(
            name,
            PoolKind.NODE_GROUP,
            self.maximums.get(name, group.status.max_nodes),
            tuple(node.name for node in group.nodes),
            templates_of(name, group.samples, group.daemons),
            group.status.unavailable,
        )


@dataclass(frozen=True)
class ClusterAutoscaler(UniformPools):
    """The `Provider` for node groups."""

    group_ids: Mapping[str, str]  # By pool.
    expendable: frozenset[str]  # The PriorityClasses for whose pods it adds no node.
    unreadable: tuple[str, ...]

    def offers(self, state: ClusterState, pod: Candidate, count: int) -> Iterator[Offer]:
        if pod.footprint.priority_class not in self.expendable:
            yield from super().offers(state, pod, count)

    def doubts(self, state: ClusterState, pod: Candidate) -> Iterator[str]:
        yield from self.unreadable
        name = pod.footprint.priority_class
        if name in self.expendable and any(super().offers(state, pod, 1)):
            yield (
                f"the PriorityClass {name} is below {_LOWEST_PRIORITY}, so cluster-autoscaler adds "
                "no node for it, unless its --expendable-pods-priority-cutoff is lower"
            )
        for pool in self.pools:
            if (
                not pool.templates
                and pool.max_nodes
                and _may_select(pod, self.group_ids[pool.name], state.nodes.nodes)
            ):
                yield (
                    f"the node group {pool.name} can grow, but Berth finds no node of it to judge "
                    "its shape by; declare it in nodePools under that name"
                )


def templates_of(
    pool: str, samples: Sequence[Node], daemons: Iterable[Pod]
) -> tuple[NodeTemplate, ...]:
    """Return templates with the labels and taints that all the samples have."""
    if not samples:
        return ()
    taints = [it for it in samples[0].recovered().taints if all(it in n.taints for n in samples)]
    # A node that has only just joined may not have its devices yet.
    fullest = max(samples, key=lambda it: sum(map(bool, it.allocatable.values())))
    node = Node(pool, shared_labels(samples), tuple(taints), fullest.allocatable, pool=pool)
    return templates_like(node, daemons, samples, {})


class _Group(NamedTuple):
    status: GroupStatus
    nodes: Sequence[Node]
    samples: Sequence[Node]  # Its nodes or, if it has none, others that show its shape.
    daemons: tuple[Pod, ...]

    def names(self) -> tuple[str, str]:
        """Return the name that users know it by, and one that no other group has."""
        label = group_label(self.samples[0].labels) if self.samples else None
        usual = label[1] if label else membership.short_name(self.status.id)
        return usual, self.status.id.rpartition("/")[2]


def _named(groups: Sequence[_Group], taken: Iterable[str | None]) -> Iterator[tuple[str, _Group]]:
    """Give each group a name of its own. On GKE, one pool has a group in each of its zones."""
    uses = Counter([*taken, *(group.names()[0] for group in groups)])
    for group in groups:
        usual, unique = group.names()
        yield usual if uses[usual] == 1 else unique, group


def _is_declared(group: GroupStatus, samples: Sequence[Node], declared: Iterable[NodePool]) -> bool:
    return any(
        pool.stands_for(membership.short_name(group.id))
        or membership.is_named_after(group.id, pool.name)
        or any(pool.claim_on(node) for node in samples[:1])
        for pool in declared
    )


def _may_select(pod: Candidate, group_id: str, nodes: Sequence[Node]) -> bool:
    """Return False if the pod's node selector or affinity asks for another pool by name."""

    def may_meet(requirements: Iterable[Requirement]) -> bool:
        return all(membership.may_meet(group_id, it, nodes) for it in requirements)

    selector, terms = pod.constraints.node_selector, pod.constraints.required_terms
    return may_meet(selector) and (terms is None or any(may_meet(it.labels) for it in terms))
