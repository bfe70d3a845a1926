"""Recognises a cluster with so much room that admission has no need to book any.

Binding a pod costs another pod one node at most. So if every pod that is still to be bound has as
many feasible nodes as there are such pods, all get a node, in whatever order they come.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.gang import Gang
from simulator.model.pod import Candidate


class Unbound(NamedTuple):
    """The pods of a waiting or launched job that have no node yet."""

    gang: Gang
    drivers: int
    executors: int


class Headroom:
    """Follows one cluster. It must be told of each pod that is bound there."""

    def __init__(self, cluster: Cluster) -> None:
        self.bindings = 0
        self._cluster = cluster
        # For pods that only resources can keep from a node, the `bindings` up to which one is left.
        self._lasts_until: dict[Hashable, int] = {}

    def nodes_changed(self) -> None:
        self._lasts_until.clear()

    def is_ample(self, jobs: Sequence[Unbound]) -> bool:
        """Whether all of the pods are sure to be created, and to get a node."""
        cluster, count = self._cluster, sum(it.drivers + it.executors for it in jobs)
        if count > len(cluster.nodes) or cluster.policies.quotas:
            return False
        for gang, drivers, executors in jobs:
            pods = gang.pods(cluster)
            if (
                (drivers and not self._has_nodes(pods.driver, count))
                or (executors and not self._has_nodes(pods.executor, count))
                or pods.admissible(cluster, executors) != executors
            ):
                return False
        return True

    def _has_nodes(self, pod: Candidate, count: int) -> bool:
        state = self._cluster.state
        if framework.active_filters(state, pod):
            return framework.assured_nodes(state, pod) >= count
        kind, needed_until = (pod.footprint, pod.constraints), self.bindings + count
        if self._lasts_until.get(kind, 0) < needed_until:
            self._lasts_until[kind] = self.bindings + framework.assured_nodes(state, pod)
        return self._lasts_until[kind] >= needed_until
