"""Books nodes for pods that are not bound yet, by binding them in a copy of the cluster."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from simulator import framework
from simulator.admission.job_pods import JobPods
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.assignment import Role
from simulator.gang.autoscaler import Autoscaler
from simulator.model.copy_on_write import CopyOnWriteDict
from simulator.model.labels import ROLE_LABEL
from simulator.model.pod import Candidate, Pod, PodKey

ROLES: tuple[Role, ...] = get_args(Role)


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
        self._of_role = CopyOnWriteDict[tuple[str, Role], tuple[PodKey, ...]]()
        self._unschedulable: set[object] = set()

    def copy(self) -> "Bookings":
        clone: Bookings = object.__new__(Bookings)
        clone.cluster, clone._pools = self.cluster.copy(), self._pools
        clone._on_node, clone._of_role = self._on_node.copy(), self._of_role.copy()
        clone._unschedulable = self._unschedulable.copy()
        return clone

    def on(self, node: str) -> tuple[Booking, ...]:
        bookings: tuple[Booking, ...] = self._on_node.get(node, ())
        return bookings

    def nodes_of(self, job: str, role: Role) -> list[str]:
        """Return the node of each pod of the role that has one booked."""
        return [pod.node for pod in self._pods_of(job, role) if pod.node]

    def book(self, job_pods: JobPods, role: Role, count: int, node: str | None = None) -> list[Pod]:
        """Book up to `count` more pods of a role, and return those that got a node.

        The job's pending pods are used first, so that no quota is charged twice. With a `node`, the
        pods go there, whatever a quota says.
        """
        if count < 1:
            return []
        job = job_pods.job.id
        keys = dict.fromkeys(self._of_role.get((job, role), ()))
        pending = [pod for pod in self._pods_of(job, role) if not pod.node]
        pending += (it for it in job_pods.pending_as(role) if (it.namespace, it.name) not in keys)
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
                pod = candidate.bound(f"{job} booked {role} {len(keys)}", target)
            self._add(Booking(job, role, candidate, pod))
            keys[pod.namespace, pod.name] = None
            pods.append(pod)
        if pods:
            self._of_role.put((job, role), tuple(keys))
        return [pod for pod in pods if pod.node]

    def hand_over(self, job: str, pod: Pod) -> Booking | None:
        """Give a job's new pending pod the node of a simulated one, and return the old booking.

        It is None if none is left, or if the pod is not as it was predicted.
        """
        role: Role = "driver" if pod.labels.get(ROLE_LABEL) == "driver" else "executor"
        keys, new_key = self._of_role.get((job, role), ()), (pod.namespace, pod.name)
        simulated = next((it for it in self._pods_of(job, role) if it.is_simulated), None)
        if not (simulated and simulated.node and _is_like(pod, simulated)) or new_key in keys:
            return None
        booking = next(it for it in self.on(simulated.node) if it.pod is simulated)
        old_key = simulated.namespace, simulated.name
        self._of_role.put((job, role), tuple(new_key if it == old_key else it for it in keys))
        self.cluster.state.remove_pod(*old_key)
        self._remove(simulated)
        self._add(booking._replace(pod=pod._replace(node=simulated.node)))
        return booking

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

    def cancel(self, job: str) -> list[Pod]:
        """Remove the job's booked pods, and return them."""
        keys = (key for role in ROLES for key in self._of_role.discard((job, role)) or ())
        pods = [pod for key in keys if (pod := self.cluster.state.remove_pod(*key))]
        for pod in pods:
            self._remove(pod)
        return pods

    def room_freed(self) -> None:
        """Forget which kinds of pod had no node, as they may have one now."""
        self._unschedulable.clear()

    def _pods_of(self, job: str, role: Role) -> Iterator[Pod]:
        return map(self.cluster.state.pods.__getitem__, self._of_role.get((job, role), ()))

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


def _is_like(pod: Pod, predicted: Pod) -> bool:
    """Whether the pod bears on other pods as the predicted one does. It may have more labels."""
    ours, theirs = pod.footprint, predicted.footprint
    return (
        (pod.namespace, pod.volumes, pod.is_terminating)
        == (predicted.namespace, predicted.volumes, False)
        and (ours.requests, ours.terms, ours.ports) == (theirs.requests, theirs.terms, theirs.ports)
        and pod.labels.items() >= predicted.labels.items()
    )
