"""What keeps the next pod of each role from starting, as data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulator import framework
from simulator.apiserver.policies import Refusal
from simulator.causes import AntiAffinityUnmet, Cause, Insufficient, Repelled
from simulator.cluster import Cluster
from simulator.gang.growth import Autoscaler, capacity
from simulator.gang.pools import NodePool
from simulator.gang.seating import Role, Seating
from simulator.model.pod import Candidate
from simulator.model.resources import Amounts, from_scheduler_units
from simulator.model.state import ClusterState
from simulator.model.types import Mask
from simulator.plugins.inter_pod_affinity import required_affinity


@dataclass(frozen=True)
class Shortfall:
    """In thousandths. `free` and `allocatable` are the most that any node of the group has."""

    resource: str
    wanted: int
    free: int
    allocatable: int


@dataclass(frozen=True)
class Rejection:
    """Nodes that turn a pod away for the same causes: all of their causes, not just the first."""

    nodes: tuple[str, ...]
    pools: tuple[str, ...]  # Pools whose new nodes would do the same.
    causes: tuple[Cause, ...]
    shortfalls: tuple[Shortfall, ...]


@dataclass(frozen=True)
class Obstacle:
    role: Role
    seated: int  # Pods of this role that did get a place.
    requests: Amounts
    refusals: tuple[Refusal, ...]  # By the API server.
    rejections: tuple[Rejection, ...]  # Nearest misses first. Empty if some node would do.
    full_pools: tuple[NodePool, ...]  # These would suit, but are at their maximum.


def obstacles(cluster: Cluster, seating: Seating, autoscaler: Autoscaler) -> Iterator[Obstacle]:
    """The obstacles to a seating on `cluster` that has fallen short."""
    allowances = seating.pods.allowances(cluster)
    for role, pod in seating.pods.by_role().items():
        if role == "driver" and seating.driver_node is not None:
            continue
        seated = max(seating.size, 0) if role == "executor" else 0
        refusals = allowances[role].refusals if allowances[role].pods <= seated else ()
        # Executors that follow their driver cannot be judged until it has a place.
        too_early = role == "executor" and seating.driver_node is None and required_affinity(pod)
        rejections, full_pools = ((), ()) if too_early else _node_faults(seating, pod, autoscaler)
        if refusals or rejections or full_pools:
            requests = pod.footprint.resources.requests()
            yield Obstacle(role, seated, requests, refusals, rejections, full_pools)


def _node_faults(
    seating: Seating, pod: Candidate, autoscaler: Autoscaler
) -> tuple[tuple[Rejection, ...], tuple[NodePool, ...]]:
    state = seating.cluster.state
    if framework.feasible_nodes(state, pod).any():
        return (), ()
    suitable = {it.pool.name: it.pool for it in autoscaler.templates if capacity(it, pod)}
    unsuitable = {it.pool.name: it for it in autoscaler.templates if it.pool.name not in suitable}
    if unsuitable:  # Show one node of each, to say what is wrong with it.
        state = state.copy()
        for template in unsuitable.values():
            template.add_to(state, 1)
    full = tuple(pool for pool in suitable.values() if autoscaler.headroom(pool, seating) < 1)
    return rejections(state, pod), full


def rejections(state: ClusterState, pod: Candidate) -> tuple[Rejection, ...]:
    vetoed: dict[Cause, Mask] = {}
    for cause, nodes in framework.vetoes(state, pod):
        if nodes.any():
            vetoed[cause] = vetoed.get(cause, False) | nodes
    for term in pod.footprint.terms:  # Between pods that are alike, a term works both ways.
        if Repelled(term) in vetoed and AntiAffinityUnmet(term) in vetoed:
            vetoed[AntiAffinityUnmet(term)] |= vetoed.pop(Repelled(term))
    if not vetoed:
        return ()
    found = []
    for group in state.nodes.alike_in(vetoed.values()):
        row = group.argmax()
        if causes := tuple(cause for cause, nodes in vetoed.items() if nodes[row]):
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
