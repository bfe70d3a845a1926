"""What keeps the next pod of each role from starting, as data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulator import framework
from simulator.apiserver.policies import Refusal
from simulator.causes import AntiAffinityUnmet, Cause, Insufficient, Repelled
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Role
from simulator.gang.autoscaler import Autoscaler, capacity
from simulator.gang.pools import NodePool
from simulator.model.pod import Candidate
from simulator.model.resources import Amounts, from_scheduler_units
from simulator.model.state import ClusterState
from simulator.model.types import Mask
from simulator.plugins.inter_pod_affinity import required_affinity


@dataclass(frozen=True)
class Shortfall:
    """How far a group of nodes is short of one resource.

    Amounts are in thousandths. `free` and `allocatable` are the most that any of the nodes has.
    """

    resource: str
    wanted: int
    free: int
    allocatable: int


@dataclass(frozen=True)
class Rejection:
    """A group of nodes that are ruled out for the same causes, with all of those causes."""

    nodes: tuple[str, ...]
    pools: tuple[str, ...]  # Pools whose new nodes would do the same.
    causes: tuple[Cause, ...]
    shortfalls: tuple[Shortfall, ...]


@dataclass(frozen=True)
class Obstacle:
    """Why the next pod of one role cannot start."""

    role: Role
    seated: int  # Pods of this role that did get a place.
    requests: Amounts
    refusals: tuple[Refusal, ...]  # By the API server.
    rejections: tuple[Rejection, ...]  # Nearest misses first. Empty if some node would do.
    full_pools: tuple[NodePool, ...]  # These would suit, but are at their maximum.


def obstacles(
    cluster: Cluster, assignment: Assignment, autoscaler: Autoscaler
) -> Iterator[Obstacle]:
    """Yield what stops each role, in an assignment on `cluster` that has too few pods."""
    allowances = assignment.pods.allowances(cluster)
    for role, pod in assignment.pods.by_role().items():
        if role == "driver" and assignment.driver_node is not None:
            continue
        placed = max(assignment.size, 0) if role == "executor" else 0
        refusals = allowances[role].refusals if allowances[role].pods <= placed else ()
        # Executors with a pod affinity may need their driver, so judge them only once it is bound.
        too_early = role == "executor" and assignment.driver_node is None and required_affinity(pod)
        rejections, full_pools = (
            ((), ()) if too_early else _node_obstacles(assignment, pod, autoscaler)
        )
        if refusals or rejections or full_pools:
            requests = pod.footprint.resources.requests()
            yield Obstacle(role, placed, requests, refusals, rejections, full_pools)


def _node_obstacles(
    assignment: Assignment, pod: Candidate, autoscaler: Autoscaler
) -> tuple[tuple[Rejection, ...], tuple[NodePool, ...]]:
    """Return the nodes that reject the pod, and the pools that would suit it but cannot grow."""
    state = assignment.cluster.state
    if framework.feasible_nodes(state, pod).any():
        return (), ()
    suitable = {it.pool.name: it.pool for it in autoscaler.templates if capacity(it, pod)}
    unsuitable = {it.pool.name: it for it in autoscaler.templates if it.pool.name not in suitable}
    if unsuitable:  # Add one node from each such pool, to report why it is ruled out.
        state = state.copy()
        for template in unsuitable.values():
            template.add_to(state, 1)
    full = tuple(pool for pool in suitable.values() if autoscaler.headroom(pool, assignment) < 1)
    return rejections(state, pod), full


def rejections(state: ClusterState, pod: Candidate) -> tuple[Rejection, ...]:
    """Group the nodes by the causes that rule them out, with the nearest misses first."""
    excluded: dict[Cause, Mask] = {}
    for cause, nodes in framework.filter_nodes(state, pod):
        if nodes.any():
            excluded[cause] = excluded.get(cause, False) | nodes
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
    return tuple(sorted(found, key=lambda it: (len(it.causes), -len(it.nodes), it.nodes)))


def _rejection(
    state: ClusterState, pod: Candidate, causes: tuple[Cause, ...], group: Mask
) -> Rejection:
    nodes = [state.nodes.nodes[row] for row in np.flatnonzero(group).tolist()]
    shortfalls = []
    for resource in (cause.resource for cause in causes if isinstance(cause, Insufficient)):
        columns = state.free(resource), state.nodes.allocatable(resource)
        amounts = pod.footprint.requests[resource], *(it[group].max(initial=0) for it in columns)
        shortfalls.append(
            Shortfall(resource, *(from_scheduler_units(resource, n) for n in amounts))
        )
    return Rejection(
        tuple(sorted([node.name for node in nodes if node.pool is None])),
        tuple(dict.fromkeys(node.pool for node in nodes if node.pool is not None)),
        causes,
        tuple(shortfalls),
    )
