"""Grows node pools as an autoscaler does: for a pod that would fit only on a new node."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.assignment import Assignment, Pods, assign, can_assign
from simulator.gang.pools import NodePool, NodeTemplate, members, templates
from simulator.model.node_table import NodeTable
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState


class Autoscaler:
    """Tries out scale-ups of the declared pools, on copies of a cluster."""

    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self._cluster = cluster
        self._pools = pools
        self._own = members(cluster.state.nodes, tuple(pools)) if pools else {}
        self._headroom = {pool.name: pool.max_nodes - len(self._own[pool.name]) for pool in pools}

    @cached_property
    def templates(self) -> list[NodeTemplate]:
        """The kinds of node that the pools can add."""
        state, pools = self._cluster.state, self._pools
        # They depend on the nodes and their DaemonSet pods alone.
        return state.nodes.cached(
            (NodeTemplate, self._cluster.layout, *pools),
            lambda: [it for pool in pools for it in templates(state, pool, self._own[pool.name])],
        )

    @property
    def can_grow(self) -> bool:
        return any(nodes > 0 for nodes in self._headroom.values())

    def assign(self, pods: Pods, wanted: int) -> Assignment:
        """Return the assignment with the most executors that the pools allow."""
        best = assign(self._cluster, pods, wanted)
        allowed = pods.admissible(self._cluster, wanted)
        if allowed is None:
            return best
        if best.driver_node is not None:
            self._grow_for_executors(best, allowed)
        # The driver may need a new node too, and must not use up the pool that executors need.
        for template in self.templates:
            if best.size < allowed and capacity(template, pods.driver):
                other = Assignment(self._cluster.copy(), pods)
                if self._grow(other, template, pods.driver, 1):
                    other.bind_driver(other.new_nodes[0].name)
                    self._grow_for_executors(other, allowed)
                    best = max(best, other, key=lambda assignment: assignment.size)
        return best

    def grown_for(self, pod: Candidate) -> Cluster | None:
        """Return a copy of the cluster with a new last node that the pod fits on, or None."""
        if not self.can_grow:
            return None
        assignment = Assignment(self._cluster, Pods(pod, pod))
        grew = any(self._grow(assignment, it, pod, 1) for it in self.templates if capacity(it, pod))
        return assignment.cluster if grew else None

    def headroom(self, pool: NodePool, assignment: Assignment) -> int:
        """Return how many more nodes the pool can add, beyond the assignment's new ones."""
        added = Counter(node.pool for node in assignment.new_nodes)
        return self._headroom[pool.name] - added[pool.name]

    def _grow_for_executors(self, assignment: Assignment, wanted: int) -> None:
        executor = assignment.pods.executor
        useful = [(it, each) for it in self.templates if (each := capacity(it, executor))]
        # A filter that reads beyond one node may judge each new node differently.
        filters = framework.active_filters(assignment.cluster.state, executor)
        one_by_one = not all(it.reads_one_node for it in filters)
        assignment.bind_executors(wanted)
        while (missing := wanted - assignment.size) > 0:
            if not any(
                self._grow(
                    assignment, template, executor, 1 if one_by_one else math.ceil(missing / n)
                )
                for template, n in useful
            ):
                return
            assignment.bind_executors(wanted)

    def _grow(
        self, assignment: Assignment, template: NodeTemplate, pod: Candidate, count: int
    ) -> bool:
        """Add up to `count` nodes if the pod could run on one, and return whether any was added."""
        count = min(count, self.headroom(template.pool, assignment))
        if count < 1:
            return False
        grown = assignment.cluster.copy()
        nodes = template.add_to(grown.state, count)
        if not framework.feasible_nodes(grown.state, pod)[grown.state.nodes.rows[nodes[0].name]]:
            return False
        assignment.cluster = grown
        assignment.new_nodes += nodes
        return True


def can_assign_with_scale_up(
    cluster: Cluster, pods: Pods, count: int, pools: Sequence[NodePool]
) -> bool:
    """Whether the driver and `count` executors have a place, now or once pools have grown."""
    state = cluster.state
    driver = framework.equivalence_key(state, pods.driver)
    executor = framework.equivalence_key(state, pods.executor)
    key = (driver, executor, count, *pools)
    return state.cached(key, lambda: _can_assign_with_scale_up(cluster, pods, count, pools))


def _can_assign_with_scale_up(
    cluster: Cluster, pods: Pods, count: int, pools: Sequence[NodePool]
) -> bool:
    if can_assign(cluster, pods, count):
        return True
    if not pools:
        return False
    autoscaler = Autoscaler(cluster, pools)
    return autoscaler.can_grow and autoscaler.assign(pods, count).size >= count


def capacity(template: NodeTemplate, pod: Candidate) -> int:
    """Count the copies of a pod that one new node could hold.

    It is an upper bound, since filters that read the rest of the cluster are not asked.
    """
    state = ClusterState(NodeTable())
    (node,) = template.add_to(state, 1)
    if framework.unsuitable_nodes(state, pod)[0]:
        return 0
    requests = pod.footprint.requests.items()
    by_resources = max(min(int(state.free(name)[0] // amount) for name, amount in requests), 0)
    filters = [it for it in framework.active_filters(state, pod) if it.reads_one_node]
    for count in range(by_resources if filters else 0):
        if any(nodes[0] for it in filters for _, nodes in it.run(state, pod)):
            return count
        state.add_pod(pod.bound(f"copy #{count}", node.name))
    return by_resources
