"""Kubernetes in virtual time: it binds pods one by one, preempts, and adds and removes nodes."""

import heapq
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator

from simulator import framework
from simulator.apiserver.priorities import Priorities
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.model.node import Node
from simulator.model.pod import Pod
from simulator.preemption import Preemptor, can_preempt
from simulator.replay.clock import Clock
from simulator.replay.consolidation import Consolidation
from simulator.replay.node_changes import remove_node
from simulator.replay.results import Level, NodeResult
from simulator.replay.scale_up import ScaleUp
from simulator.replay.scenario import Settings
from simulator.replay.virtual_pod import VirtualPod


class ControlPlane:
    """The scheduler and the autoscalers, on their own copy of the cluster."""

    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        clock: Clock,
        on_scaling: Callable[[], None],
        name: str = "",
    ) -> None:
        self.cluster = cluster = cluster.copy()
        self.records: list[NodeResult] = []
        self.preemptions = 0
        """How many pods have been preempted, the snapshot's own included."""
        self._clock, self._on_scaling, self._name = clock, on_scaling, name
        autoscaler = Autoscaler(cluster, settings.pools)
        pools, self._has_pools = autoscaler.statuses(), autoscaler.has_pools
        self._scale_up = ScaleUp(cluster, settings, clock, self._node_ready)
        self._consolidation = Consolidation(cluster, settings.pools, clock.after, self._consolidate)
        self._priorities = Priorities.of_cluster(cluster.state, cluster.policies.priority_classes)
        self._lowest_priority = self._priorities.lowest  # Of any pod so far.
        self._created: dict[VirtualPod, None] = {}
        self._pending: dict[Hashable, dict[VirtualPod, None]] = {}
        self._bound: dict[str, VirtualPod] = {}
        self._victims: list[VirtualPod] = []
        self._numbers = itertools.count()
        self._record_of: dict[str, NodeResult] = {}
        self._has_changed = False
        pool_by_node = {node: pool.name for pool in pools for node in pool.nodes}
        prices = {node: price for pool in pools for node, price in pool.prices.items()}
        for node in cluster.nodes:
            self._open_record(node, pool_by_node.get(node.name), prices.get(node.name))
        # On the clock, so that a job which is submitted at once finds the snapshot's empty nodes.
        clock.after(0, self._consolidation.start_timers)

    def create(self, pod: VirtualPod) -> None:
        self._created[pod] = None
        self._has_changed = True

    def delete(self, pod: VirtualPod) -> None:
        if pod.node:
            del self._bound[pod.name]
            self.cluster.state.remove_pod(pod.candidate.namespace, pod.name)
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
        self._consolidation.node_removed(node)
        self._record_of.pop(node).removed = self._clock.now
        self._has_changed = True
        return self._forget(remove_node(self.cluster, node))

    def schedule(self) -> list[VirtualPod]:
        """Bind and return every pod that fits or can preempt, and request nodes for the rest."""
        if not self._has_changed:
            return []
        self._has_changed = False
        # Drivers that run at the same time create executors at the same time, so interleave them.
        if self._created:
            self._enqueue(sorted(self._created, key=operator.attrgetter("index")))
            self._created.clear()
        bound: list[VirtualPod] = []
        # Repeat, since binding a pod may satisfy the affinity of one that was passed over.
        while self._pending and (more := list(self._bind_pending())):
            bound += more
        if self._has_pools:
            if self._pending:
                self._scale_up.request(self._pending.values())
            self._consolidation.start_timers()
        return bound

    def take_victims(self) -> list[VirtualPod]:
        """Return the pods that have been preempted since the last call. They are gone already."""
        victims, self._victims = self._victims, []
        return victims

    def _enqueue(self, pods: Iterable[VirtualPod]) -> None:
        last: VirtualPod | None = None
        for pod in pods:
            if last and last.candidate is pod.candidate and last.job == pod.job:
                pod.key, pod.priority = last.key, last.priority
            else:
                pod.key, pod.priority = self._key_of(pod), self._priority_of(pod)
            pod.number, last = next(self._numbers), pod
            self._pending.setdefault(pod.key, {})[pod] = None

    def _priority_of(self, pod: VirtualPod) -> int:
        if not self._priorities.is_known(footprint := pod.candidate.footprint):
            return 0
        priority = self._priorities.of(footprint)
        self._lowest_priority = min(self._lowest_priority, priority)
        return priority

    def _key_of(self, pod: VirtualPod) -> Hashable:
        candidate, is_driver = pod.candidate, pod.index == 0
        key = pod.shape, is_driver, candidate.footprint, candidate.constraints
        # A filter may tell executors apart by where their own jobs' other pods are.
        if not is_driver and framework.is_filtered_by_pods(self.cluster.state, candidate):
            return key, pod.job
        return key

    def _bind_pending(self) -> Iterator[VirtualPod]:
        """Bind and yield the pods that get a node: the highest priority first, then the oldest."""
        firsts = [next(iter(pods)) for pods in self._pending.values()]
        heap = sorted([(-pod.priority, pod.number, pod) for pod in firsts])
        preemptors: dict[Hashable, Preemptor] = {}
        state, last, nodes = self.cluster.state, None, iter(list[str]())
        while heap:
            pod = heapq.heappop(heap)[-1]
            if pod.is_refused(self.cluster):
                continue
            if pod.candidate is not last:
                last, nodes = pod.candidate, framework.best_nodes(state, pod.candidate)
            if not (node := next(nodes, None)):
                last = None
                if not (node := self._preempt(pod, preemptors)):
                    continue
            state.add_pod(pod.candidate.bound(pod.name, node))
            pod.node, self._bound[pod.name] = node, pod
            self._record_usage(node)
            if following := self._stop_pending(pod):
                heapq.heappush(heap, (-following.priority, following.number, following))
            yield pod

    def _preempt(self, pod: VirtualPod, preemptors: dict[Hashable, Preemptor]) -> str | None:
        """Remove lower pods to make room for the pod, if that can be done, and return the node."""
        state, policies, candidate = self.cluster.state, self.cluster.policies, pod.candidate
        if pod.priority <= self._lowest_priority or not can_preempt(state, policies, candidate):
            return None
        # A driver's labels are its job's alone, and other pods' rules may select by them.
        key = pod.key if pod.index else pod
        if key not in preemptors:
            preemptors[key] = Preemptor(state, policies, candidate)
        if not (preemption := preemptors[key].make_room()):
            return None
        self.preemptions += len(preemption.pods)
        self._victims += self._forget(preemption.pods)
        return preemption.node

    def _forget(self, gone: Iterable[Pod]) -> list[VirtualPod]:
        """Stop tracking pods that have left the cluster, and return those of replayed jobs."""
        return [own for pod in gone if (own := self._bound.pop(pod.name, None))]

    def _stop_pending(self, pod: VirtualPod) -> VirtualPod | None:
        """Take a pod from the queue, and return the first that is left with the same key."""
        alike = self._pending[pod.key]
        del alike[pod]
        if not alike:
            del self._pending[pod.key]
        return next(iter(alike), None)

    def _node_ready(self, node: Node) -> None:
        self._consolidation.node_added(node)
        self._open_record(node, node.pool, node.price)
        self._has_changed = True
        self._on_scaling()

    def _consolidate(self, node: str) -> None:
        self._record_of[node].is_consolidated = True
        self.lose(node)
        self._on_scaling()

    def _open_record(self, node: Node, pool: str | None, price: float | None) -> None:
        record = NodeResult(node, self._clock.now, pool=pool, price=price, cluster=self._name)
        self._record_of[node.name] = record
        self.records.append(record)
        self._record_usage(node.name)

    def _record_usage(self, node: str) -> None:
        state, levels = self.cluster.state, self._record_of[node].levels
        row, totals = state.nodes.rows[node], state.totals
        if levels and levels[-1].at == self._clock.now:
            levels.pop()
        levels.append(Level(self._clock.now, totals["cpu"][row], totals["memory"][row]))
        if self._has_pools:
            self._consolidation.pods_changed(node)
