"""Why groups of nodes, or the nodes that a pool would add, can't take a pod."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from simulator import framework
from simulator.causes import (
    AntiAffinityUnmet,
    Cause,
    Cordoned,
    Insufficient,
    LabelMismatch,
    NotNamed,
    OtherNodeName,
    Repelled,
    UntoleratedTaint,
)
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.resources import from_scheduler_units
from simulator.model.state import ClusterState
from simulator.model.types import Mask


@dataclass(frozen=True)
class PoolUnavailable:
    """The pool adds no node for now: it is not ready, or is backing off."""

    why: str  # Such as "not ready (NodeClassNotFound)".


@dataclass(frozen=True)
class PoolCannotServe:
    """The autoscaler has a rule of its own against the pod, such as a pool's `minValues`."""

    why: str
    fix: str = ""  # What would let it, if that is not simply another pool.


PoolCause: TypeAlias = PoolUnavailable | PoolCannotServe
NOT_CHOSEN = (LabelMismatch, NotNamed, OtherNodeName)
"""The causes which show that a pod does not ask for a node at all."""


@dataclass(frozen=True)
class Shortfall:
    """How far a group of nodes is short of one resource.

    Amounts are in thousandths. `free` and `allocatable` are the most that any of the nodes has.
    """

    resource: str
    wanted: int
    free: int
    allocatable: int
    instance_type: str | None = None  # The type that has that much, where a pool has several.


@dataclass(frozen=True)
class Rejection:
    """A group of nodes that are ruled out for the same causes, with all of those causes."""

    nodes: tuple[str, ...]
    pools: tuple[str, ...]  # Pools whose new nodes would do the same.
    causes: tuple[Cause | PoolCause, ...]
    shortfalls: tuple[Shortfall, ...]
    pool_labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """For each label that the pools' new nodes fail on, the values that they can have."""

    @property
    def is_aimed_at(self) -> bool:
        """Whether the pod's selector and affinity choose these nodes, and they have its devices."""
        lacks_device = any("/" in it.resource and not it.allocatable for it in self.shortfalls)
        return not (lacks_device or any(isinstance(cause, NOT_CHOSEN) for cause in self.causes))


def rejections(
    state: ClusterState, pod: Candidate, among: Mask | None = None
) -> tuple[Rejection, ...]:
    """Group all nodes, or some, by the causes that rule them out, with the nearest first."""
    excluded: dict[Cause, Mask] = {}
    for cause, nodes in framework.filter_nodes(state, pod):
        if (chosen := nodes if among is None else nodes & among).any():
            excluded[cause] = excluded.get(cause, False) | chosen
    for term in pod.footprint.terms:  # Between equal pods a term works both ways: report it once.
        if Repelled(term) in excluded and AntiAffinityUnmet(term) in excluded:
            excluded[AntiAffinityUnmet(term)] |= excluded.pop(Repelled(term))
    if not excluded:
        return ()
    found = []
    for group in state.nodes.grouped_by(excluded.values()):
        row = group.argmax()
        if causes := tuple(cause for cause, nodes in excluded.items() if nodes[row]):
            found.append(_rejection(state, pod, causes, group))
    return nearest_first(found)


def merged(found: Iterable[Rejection]) -> list[Rejection]:
    """Join the rejections that have the same causes, and whose pools lack the same labels."""
    by_causes: dict[frozenset[object], list[Rejection]] = {}
    for rejection in found:
        lacking = (key for key, values in rejection.pool_labels.items() if not values)
        by_causes.setdefault(frozenset([*rejection.causes, *lacking]), []).append(rejection)
    return [functools.reduce(_joined, alike) for alike in by_causes.values()]


def nearest_first(found: Iterable[Rejection]) -> tuple[Rejection, ...]:
    """Sort rejections, so that the first says best what stands in the pod's way.

    The nodes that the pod aims at come first. Among them, those that are open to it come before
    those that are out of service, and those before the ones that are kept for other pods.
    """

    def distance(rejection: Rejection) -> tuple[object, ...]:
        causes = rejection.causes
        taints = [it.taint for it in causes if isinstance(it, UntoleratedTaint)]
        is_kept_for_others = not all(taint.is_passing for taint in taints)
        is_closed = bool(taints) or Cordoned() in causes
        aim = (0, is_kept_for_others, is_closed) if rejection.is_aimed_at else (1,)
        return aim, len(causes), -len(rejection.nodes), rejection.nodes, rejection.pools

    return tuple(sorted(found, key=distance))


def _joined(one: Rejection, other: Rejection) -> Rejection:
    shortfalls = []
    for ours in one.shortfalls:
        theirs = next(it for it in other.shortfalls if it.resource == ours.resource)
        roomier = max(theirs, ours, key=lambda it: it.free)
        shortfalls.append(replace(roomier, allocatable=max(ours.allocatable, theirs.allocatable)))
    return Rejection(
        tuple(sorted(one.nodes + other.nodes)),
        tuple(dict.fromkeys(one.pools + other.pools)),
        one.causes,
        tuple(shortfalls),
        {
            key: tuple(sorted({*one.pool_labels.get(key, ()), *other.pool_labels.get(key, ())}))
            for key in {**one.pool_labels, **other.pool_labels}
        },
    )


def _rejection(
    state: ClusterState, pod: Candidate, causes: tuple[Cause, ...], group: Mask
) -> Rejection:
    nodes = [state.nodes.nodes[row] for row in np.flatnonzero(group).tolist()]
    shortfalls = []
    for resource in (cause.resource for cause in causes if isinstance(cause, Insufficient)):
        columns = state.free(resource), state.nodes.allocatable(resource)
        amounts = pod.footprint.requests[resource], *(it[group].max(initial=0) for it in columns)
        wanted, free, allocatable = (from_scheduler_units(resource, n) for n in amounts)
        shortfalls.append(Shortfall(resource, wanted, free, allocatable))
    new = [node for node in nodes if node.pool is not None]
    return Rejection(
        tuple(sorted([node.name for node in nodes if node.pool is None])),
        tuple(dict.fromkeys(str(node.pool) for node in new)),
        causes,
        tuple(shortfalls),
        _failing_labels(new, causes) if new else {},
    )


def _failing_labels(nodes: list[Node], causes: Iterable[Cause]) -> dict[str, tuple[str, ...]]:
    keys = [it.requirement.key for it in causes if isinstance(it, LabelMismatch) and it.requirement]
    return {
        key: tuple(sorted({node.labels[key] for node in nodes if key in node.labels}))
        for key in keys
    }
