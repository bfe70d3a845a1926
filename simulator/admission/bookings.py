"""Books nodes for pods that are not bound yet, by binding them in a copy of the cluster."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simulator import framework
from simulator.admission.job_pods import JobPods
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.assignment import Role
from simulator.gang.autoscaler import Autoscaler
from simulator.model.copy_on_write import CopyOnWriteDict
from simulator.model.pod import Candidate, Pod, PodKey


class Booking(NamedTuple):
    """One pod of a job, and through `pod.node` the node that is booked for it."""

    job: str
    role: Role
    candidate: Candidate
    pod: Pod


class Bookings:
    """The booked pods, by node and by job. `Reservations` decides what to book, and when."""

    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.cluster = cluster
        self._pools = pools
        self._on_node = CopyOnWriteDict[str, tuple[Booking, ...]]()
        self._of_job = CopyOnWriteDict[str, tuple[PodKey, ...]]()
        self._unschedulable: set[object] = set()

    def copy(self) -> "Bookings":
        clone: Bookings = object.__new__(Bookings)
        clone.cluster, clone._pools = self.cluster.copy(), self._pools
        clone._on_node, clone._of_job = self._on_node.copy(), self._of_job.copy()
        clone._unschedulable = self._unschedulable.copy()
        return clone

    def on(self, node: str) -> tuple[Booking, ...]:
        bookings: tuple[Booking, ...] = self._on_node.get(node, ())
        return bookings

    def book(self, job_pods: JobPods, role: Role, count: int, node: str | None = None) -> list[Pod]:
        """Book up to `count` pods of a role, and return those that got a node.

        The job's pending pods are used first, so that no quota is charged twice. With a `node`, the
        pods go there, whatever a quota says.
        """
        job, pending = job_pods.job.id, job_pods.pending_as(role)
        candidate: Candidate = getattr(job_pods.job.gang.pods(self.cluster), role)
        policies, pods = self.cluster.policies, []
        if policies.quotas and not node:
            allowed = policies.allowance(self.cluster.state, candidate).pods
            count = min(count, len(pending) + allowed)
        nodes = itertools.repeat(node) if node else self._nodes_for(candidate, count)
        for index in range(count):
            if (target := next(nodes, None)) is None and not policies.quotas:
                break
            # A pod with no node is created all the same, and counts towards quotas.
            if index < len(pending):
                pod = pending[index]._replace(node=target)
            else:
                pod = candidate.bound(f"{job} booked {role} {index}", target)
            self._add(Booking(job, role, candidate, pod))
            pods.append(pod)
        if pods:
            keys = [(pod.namespace, pod.name) for pod in pods]
            self._of_job.put(job, (*self._of_job.get(job, ()), *keys))
        return [pod for pod in pods if pod.node]

    def displace_executors(self, driver: Candidate, node: str) -> list[Booking]:
        """Unbind executors that are booked on the node until the driver fits, and return them."""
        state, displaced = self.cluster.state, []
        for booking in reversed(self.on(node)):
            if booking.role == "executor":
                if framework.feasible_nodes(state, driver)[state.nodes.rows[node]]:
                    break
                self._remove(booking.pod)
                state.add_pod(booking.pod._replace(node=None))
                displaced.append(booking)
                self.room_freed()
        return displaced

    def move(self, displaced: Booking) -> bool:
        """Book another node for a displaced executor, and return whether there was one."""
        if node := next(self._nodes_for(displaced.candidate, 1), None):
            self._add(displaced._replace(pod=displaced.pod._replace(node=node)))
        return node is not None

    def cancel(self, job: str) -> tuple[PodKey, ...]:
        """Remove the job's booked pods, and return their keys."""
        keys = self._of_job.discard(job) or ()
        for key in keys:
            if pod := self.cluster.state.remove_pod(*key):
                self._remove(pod)
        return keys

    def room_freed(self) -> None:
        """Forget which kinds of pod had no node, as they may have one now."""
        self._unschedulable.clear()

    def _add(self, booking: Booking) -> None:
        self.cluster.state.add_pod(booking.pod)
        if node := booking.pod.node:
            self._on_node.put(node, (*self._on_node.get(node, ()), booking))

    def _remove(self, pod: Pod) -> None:
        if pod.node:
            others = tuple(it for it in self.on(pod.node) if it.pod is not pod)
            self._on_node.put(pod.node, others)

    def _nodes_for(self, pod: Candidate, count: int) -> Iterator[str]:
        """Yield nodes for `count` such pods, growing pools. The caller binds one to each."""
        if (kind := (pod.footprint, pod.constraints)) in self._unschedulable:
            return
        while True:
            for node in framework.best_nodes(self.cluster.state, pod):
                count -= 1
                yield node
            if not (grown := Autoscaler(self.cluster, self._pools).grown_for(pod, count)):
                break
            self.cluster = grown
        # With an active filter the cause may be the pod's labels, or one that a later pod lifts.
        if not framework.active_filters(self.cluster.state, pod):
            self._unschedulable.add(kind)
