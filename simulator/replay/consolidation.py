"""Removes nodes that have stayed empty for their pool's `consolidateAfter`, as Karpenter does."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.model.node import Node


class Cancellable(Protocol):
    def cancel(self) -> None: ...


class Consolidation:
    """Keeps a timer for each empty node. `after` sets one, on a virtual clock or a real one.

    A node is empty if it has only DaemonSet and static pods. No pod is ever moved.
    """

    def __init__(
        self,
        cluster: Cluster,
        declared: Sequence[NodePool],
        after: Callable[[float, Callable[[], None]], Cancellable],
        remove: Callable[[str], object],
    ) -> None:
        self._cluster, self._declared = cluster, declared
        self._after, self._remove = after, remove
        self._delay_by_pool: dict[str | None, float] = {}
        self._delay_by_node: dict[str, float] = {}
        for pool in Autoscaler(cluster, declared).statuses():
            if pool.empty_for is not None:
                self._delay_by_pool[pool.name] = pool.empty_for
                self._delay_by_node |= dict.fromkeys(pool.nodes, pool.empty_for)
        self._changed = dict.fromkeys(self._delay_by_node)
        self._timers: dict[str, Cancellable] = {}

    def node_added(self, node: Node) -> None:
        if node.pool in self._delay_by_pool:
            self._delay_by_node[node.name] = self._delay_by_pool[node.pool]
            self.pods_changed(node.name)

    def node_removed(self, node: str) -> None:
        self.pods_changed(node)
        self._delay_by_node.pop(node, None)
        self._changed.pop(node, None)

    def pods_changed(self, node: str) -> None:
        if node in self._delay_by_node:
            self._changed[node] = None
            if timer := self._timers.pop(node, None):
                timer.cancel()

    def start_timers(self) -> None:
        """Time the nodes that have become empty. Call it once pending pods have had their turn."""
        for node in self._changed:
            if self._cluster.state.is_empty(node):
                remove = functools.partial(self._expire, node)
                self._timers[node] = self._after(self._delay_by_node[node], remove)
        self._changed.clear()

    def _expire(self, node: str) -> None:
        if self._is_replaceable(node):
            self.node_removed(node)
            self._remove(node)

    def _is_replaceable(self, node: str) -> bool:
        """Whether its pool could be seen to add another. If not, later jobs would fail wrongly."""
        if self._cluster.node(node).pool is not None:
            return True
        pools = Autoscaler(self._cluster, self._declared).statuses()
        return not any(pool.problem and node in pool.nodes for pool in pools)
