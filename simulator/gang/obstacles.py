"""What keeps the next pod of each role from starting, as data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simulator import framework
from simulator.apiserver.policies import Refusal
from simulator.autoscaling.declared import NodePool
from simulator.autoscaling.provider import PoolKind, PoolLimit
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Role
from simulator.gang.autoscaler import Autoscaler
from simulator.model.pod import Candidate
from simulator.model.resources import Amounts
from simulator.plugins.inter_pod_affinity import required_affinity
from simulator.rejections import Rejection, merged, nearest_first, rejections


@dataclass(frozen=True)
class Obstacle:
    """Why the next pod of one role cannot start."""

    role: Role
    seated: int  # Pods of this role that did get a place.
    requests: Amounts
    refusals: tuple[Refusal, ...]  # By the API server.
    rejections: tuple[Rejection, ...]  # Nearest misses first. Empty if some node would do.
    full_pools: tuple[NodePool, ...]  # The declared pools among `limits`.
    limits: tuple[PoolLimit, ...] = ()  # Of the pools that would suit, but can grow no further.


def obstacles(
    cluster: Cluster, assignment: Assignment, pools: Sequence[NodePool]
) -> Iterator[Obstacle]:
    """Yield what stops each role, in an assignment on `cluster` that has too few pods."""
    allowances, autoscaler = assignment.pods.allowances(cluster), Autoscaler(cluster, pools)
    for role, pod in assignment.pods.by_role().items():
        if role == "driver" and assignment.driver_node is not None:
            continue
        placed = max(assignment.size, 0) if role == "executor" else 0
        refusals = allowances[role].refusals if allowances[role].pods <= placed else ()
        # Until the driver is bound, no pool grows for executors, and their pod affinity is not met.
        is_before_driver = role == "executor" and assignment.driver_node is None
        too_early = is_before_driver and (required_affinity(pod) or autoscaler.likeliest_node(pod))
        rejected, limits = ((), ()) if too_early else _node_obstacles(assignment, pod, pools)
        if refusals or rejected or limits:
            requests = pod.footprint.resources.requests()
            full = {it.pool for it in limits if it.kind is PoolKind.DECLARED}
            full_pools = tuple(pool for pool in pools if pool.name in full)
            yield Obstacle(role, placed, requests, refusals, rejected, full_pools, limits)


def _node_obstacles(
    assignment: Assignment, pod: Candidate, pools: Sequence[NodePool]
) -> tuple[tuple[Rejection, ...], tuple[PoolLimit, ...]]:
    """Return the nodes and pools that reject the pod, and the limits of the pools that suit it."""
    state = assignment.cluster.state
    if framework.feasible_nodes(state, pod).any():
        return (), ()
    own = state.nodes.where(lambda node: node.pool is None)
    autoscaler = Autoscaler(assignment.cluster, pools)
    if autoscaler.likeliest_node(pod):  # It does not matter why other pools would not do.
        return rejections(state, pod, among=own), ()
    found = [*rejections(state, pod, among=own), *autoscaler.rejections(state, pod)]
    limits = tuple(autoscaler.limits(state, pod))
    # That the job's new nodes are full says little, but it may be all that there is to say.
    return nearest_first(merged(found)) if found or limits else rejections(state, pod), limits
