"""Kubernetes in virtual time: it binds pods one by one, grows pools, and loses nodes."""

import functools
import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from simulator import framework
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.model.node import Node
from simulator.model.pod import Candidate, Pod
from simulator.replay.clock import Clock
from simulator.replay.results import Level, NodeResult
from simulator.replay.scenario import Settings


@dataclass(eq=False, slots=True)
class VirtualPod:
    """A driver or an executor of a replayed job."""

    job: str
    index: int  # The driver is 0, and executors count from 1.
    candidate: Candidate
    shape: Hashable  # Its job's.
    node: str | None = None
    number: int = -1  # Its position in the scheduler's queue.
    key: Hashable = None  # If one pending pod has no place, nor has another with the same key.

    @property
    def name(self) -> str:
        return f"{self.job} {self.index}"  # No pod of the snapshot has a space in its name.


class ControlPlane:
    """The scheduler and the autoscaler, on their own copy of the cluster."""

    def __init__(
        self, cluster: Cluster, settings: Settings, clock: Clock, on_new_node: Callable[[], None]
    ) -> None:
        self.cluster = cluster.copy()
        self.records: list[NodeResult] = []
        self._pools, self._node_delay = settings.pools, settings.node_delay
        self._clock = clock
        self._on_new_node = on_new_node
        self._created: dict[VirtualPod, None] = {}
        self._pending: dict[Hashable, dict[VirtualPod, None]] = {}
        self._bound: dict[str, VirtualPod] = {}
        self._numbers = itertools.count()
        self._incoming: dict[str, tuple[Node, tuple[Pod, ...]]] = {}
        self._record_of: dict[str, NodeResult] = {}
        self._has_changed = False
        for node in self.cluster.nodes:
            self._open_record(node)

    def create(self, pod: VirtualPod) -> None:
        self._created[pod] = None
        self._has_changed = True

    def delete(self, pod: VirtualPod) -> None:
        if pod.node:
            del self._bound[pod.name]
            self.cluster.remove_pod(pod.candidate.namespace, pod.name)
            self._record_usage(pod.node)
            self._has_changed = True
        elif pod in self._created:
            del self._created[pod]
        else:
            self._stop_pending(pod)

    def lose(self, node: str) -> list[VirtualPod]:
        """Remove a node and its pods, and return those that belong to replayed jobs.

        They are gone already, and must not be passed to `delete`.
        """
        if node not in self._record_of:
            return []
        lost = []
        for pod in self.cluster.state.pods_on(node):
            self.cluster.remove_pod(pod.namespace, pod.name)
            if own := self._bound.pop(pod.name, None):
                lost.append(own)
        self.cluster.remove({"kind": "Node", "metadata": {"name": node}})
        self._record_of.pop(node).removed = self._clock.now
        self._has_changed = True
        return lost

    def schedule(self) -> list[VirtualPod]:
        """Bind and return every pod that fits, oldest first, and request nodes for the rest."""
        if not self._has_changed:
            return []
        self._has_changed = False
        # Drivers that run at the same time create executors at the same time, so interleave them.
        for pod in sorted(self._created, key=lambda pod: pod.index):
            pod.number, pod.key = next(self._numbers), self._key_of(pod)
            self._pending.setdefault(pod.key, {})[pod] = None
        self._created.clear()
        bound: list[VirtualPod] = []
        # Repeat, since binding a pod may satisfy the affinity of one that was passed over.
        while more := list(self._bind_pending()):
            bound += more
        if self._pools and self._pending:
            self._request_nodes()
        return bound

    def is_refused(self, pod: VirtualPod) -> bool:
        """Whether a quota or a LimitRange keeps the pod from being created."""
        return not _is_allowed(self.cluster, pod.candidate)

    def _key_of(self, pod: VirtualPod) -> Hashable:
        candidate, is_driver = pod.candidate, pod.index == 0
        key = pod.shape, is_driver, candidate.footprint, candidate.constraints
        # A filter may tell executors apart by where their own jobs' other pods are.
        if not is_driver and framework.is_filtered_by_pods(self.cluster.state, candidate):
            return key, pod.job
        return key

    def _bind_pending(self) -> Iterator[VirtualPod]:
        firsts = (next(iter(pods)) for pods in self._pending.values())
        heap = sorted((pod.number, pod) for pod in firsts)
        while heap:
            _, pod = heapq.heappop(heap)
            if self.is_refused(pod) or not (node := _bind(self.cluster, pod)):
                continue
            self._stop_pending(pod)
            pod.node, self._bound[pod.name] = node, pod
            self._record_usage(node)
            if following := next(iter(self._pending.get(pod.key, ())), None):
                heapq.heappush(heap, (following.number, following))
            yield pod

    def _stop_pending(self, pod: VirtualPod) -> None:
        del self._pending[pod.key][pod]
        if not self._pending[pod.key]:
            del self._pending[pod.key]

    def _request_nodes(self) -> None:
        """Grow pools for the pending pods that will not fit on the nodes already on their way."""
        future = self.cluster.copy()
        for node, daemons in self._incoming.values():
            _add_node(future, node, daemons)
        for pods in self._pending.values():
            for pod in pods:
                if not _is_allowed(future, pod.candidate):
                    break
                if _bind(future, pod):
                    continue
                if not (grown := Autoscaler(future, self._pools).grown_for(pod.candidate)):
                    break
                future, node = grown, grown.nodes[-1]
                self._incoming[node.name] = node, future.state.pods_on(node.name)
                self._clock.after(self._node_delay, functools.partial(self._node_ready, node.name))
                _bind(future, pod)

    def _node_ready(self, name: str) -> None:
        node, daemons = self._incoming.pop(name)
        _add_node(self.cluster, node, daemons)
        self._open_record(node)
        self._has_changed = True
        self._on_new_node()

    def _open_record(self, node: Node) -> None:
        self._record_of[node.name] = record = NodeResult(node, self._clock.now)
        self.records.append(record)
        self._record_usage(node.name)

    def _record_usage(self, node: str) -> None:
        state, levels = self.cluster.state, self._record_of[node].levels
        if levels and levels[-1].at == self._clock.now:
            levels.pop()
        row, totals = state.nodes.rows[node], state.totals
        levels.append(Level(self._clock.now, totals["cpu"][row], totals["memory"][row]))


def _is_allowed(cluster: Cluster, pod: Candidate) -> bool:
    policies = cluster.policies
    return not policies.may_refuse(pod) or policies.allowance(cluster.state, pod).pods > 0


def _bind(cluster: Cluster, pod: VirtualPod) -> str | None:
    if node := framework.best_node(cluster.state, pod.candidate):
        cluster.state.add_pod(pod.candidate.bound(pod.name, node))
    return node


def _add_node(cluster: Cluster, node: Node, daemons: tuple[Pod, ...]) -> None:
    cluster.add_nodes([node])
    for pod in daemons:
        cluster.state.add_pod(pod)
