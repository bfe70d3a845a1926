"""Growing node pools as an autoscaler does: only for a pod that has no place, and would get one."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.pools import NodePool, Template, members, templates
from simulator.gang.seating import Pods, Seating, can_seat, seat
from simulator.model.node_table import NodeTable
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState


class Autoscaler:
    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self._cluster = cluster
        self._pools = pools
        self._own = members(cluster.state.nodes, tuple(pools)) if pools else {}
        self._headroom = {pool.name: pool.max_nodes - len(self._own[pool.name]) for pool in pools}

    @cached_property
    def templates(self) -> list[Template]:
        state, pools = self._cluster.state, self._pools
        # They depend on the nodes and their DaemonSet pods alone.
        return state.nodes.recall(
            (Template, self._cluster.layout, *pools),
            lambda: [it for pool in pools for it in templates(state, pool, self._own[pool.name])],
        )

    @property
    def can_grow(self) -> bool:
        return any(nodes > 0 for nodes in self._headroom.values())

    def seat(self, pods: Pods, wanted: int) -> Seating:
        """The best seating that the pools allow."""
        best = seat(self._cluster, pods, wanted)
        allowed = pods.admissible(self._cluster, wanted)
        if allowed is None:
            return best
        if best.driver_node is not None:
            self._grow_for_executors(best, allowed)
        # The driver may need a new node too, and must not use up the pool that executors need.
        for template in self.templates:
            if best.size < allowed and capacity(template, pods.driver):
                other = Seating(self._cluster.copy(), pods)
                if self._grow(other, template, pods.driver, 1):
                    other.seat_driver(other.new_nodes[0].name)
                    self._grow_for_executors(other, allowed)
                    best = max(best, other, key=lambda seating: seating.size)
        return best

    def grown_for(self, pod: Candidate) -> Cluster | None:
        """A copy of the cluster whose last node is new and takes the pod, if a pool has one."""
        if not self.can_grow:
            return None
        seating = Seating(self._cluster, Pods(pod, pod))
        grew = any(self._grow(seating, it, pod, 1) for it in self.templates if capacity(it, pod))
        return seating.cluster if grew else None

    def headroom(self, pool: NodePool, seating: Seating) -> int:
        added = Counter(node.pool for node in seating.new_nodes)
        return self._headroom[pool.name] - added[pool.name]

    def _grow_for_executors(self, seating: Seating, wanted: int) -> None:
        executor = seating.pods.executor
        useful = [(it, each) for it in self.templates if (each := capacity(it, executor))]
        # With rules about its peers, a pod's place can change with each node that is added.
        one_by_one = any(it.is_required for it in executor.footprint.terms)
        one_by_one |= any(it.is_required for it in executor.constraints.spread)
        seating.seat_executors(wanted)
        while (missing := wanted - seating.size) > 0:
            if not any(
                self._grow(seating, template, executor, 1 if one_by_one else math.ceil(missing / n))
                for template, n in useful
            ):
                return
            seating.seat_executors(wanted)

    def _grow(self, seating: Seating, template: Template, pod: Candidate, count: int) -> bool:
        """Add up to `count` nodes, if the pod could run on one."""
        count = min(count, self.headroom(template.pool, seating))
        if count < 1:
            return False
        grown = seating.cluster.copy()
        nodes = template.add_to(grown.state, count)
        if not framework.feasible_nodes(grown.state, pod)[grown.state.nodes.rows[nodes[0].name]]:
            return False
        seating.cluster = grown
        seating.new_nodes += nodes
        return True


def can_seat_grown(cluster: Cluster, pods: Pods, count: int, pools: Sequence[NodePool]) -> bool:
    """Whether the driver and `count` executors have a place, now or once pools have grown."""
    state = cluster.state
    question = (_likeness(state, pods), count, *pools)
    return state.recall(question, lambda: _can_seat_grown(cluster, pods, count, pools))


def _likeness(state: ClusterState, pods: Pods) -> Hashable:
    """Equal for pods that land alike. Labels, which name their job, seldom count."""
    driver, executor = pods
    kinds = driver.footprint, driver.constraints, executor.footprint, executor.constraints
    if framework.has_peers(state, driver) or framework.has_peers(state, executor):
        return kinds, tuple(driver.labels.items()), tuple(executor.labels.items())
    return kinds


def _can_seat_grown(cluster: Cluster, pods: Pods, count: int, pools: Sequence[NodePool]) -> bool:
    if can_seat(cluster, pods, count):
        return True
    if not pools:
        return False
    autoscaler = Autoscaler(cluster, pools)
    return autoscaler.can_grow and autoscaler.seat(pods, count).size >= count


def capacity(template: Template, pod: Candidate) -> int:
    """How many such pods a new node could hold, going by its labels, taints and size."""
    state = ClusterState(NodeTable())
    template.add_to(state, 1)
    if framework.unsuitable_nodes(state.nodes, pod.constraints)[0]:
        return 0
    counts = [int(state.free(name)[0] // amount) for name, amount in pod.footprint.requests.items()]
    return max(min(1, *counts) if pod.footprint.ports else min(counts), 0)
