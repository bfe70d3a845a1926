"""A copy of the cluster, in which pods that have yet to arrive are bound."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simulator import framework
from simulator.admission.claims import Claim
from simulator.cluster import Cluster
from simulator.gang.growth import Autoscaler
from simulator.gang.pools import NodePool
from simulator.gang.seating import Role
from simulator.model.layered import Layered
from simulator.model.pod import Candidate, Pod, PodKey


class Booking(NamedTuple):
    job: str
    role: Role
    candidate: Candidate
    pod: Pod


class Bookings:
    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.cluster = cluster
        self._pools = pools
        self._on_node = Layered[str, tuple[Booking, ...]]()
        self._of_job = Layered[str, tuple[PodKey, ...]]()
        self._placeless: set[object] = set()

    def copy(self) -> "Bookings":
        twin: Bookings = object.__new__(Bookings)
        twin.cluster, twin._pools = self.cluster.copy(), self._pools
        twin._on_node, twin._of_job = self._on_node.copy(), self._of_job.copy()
        twin._placeless = self._placeless.copy()
        return twin

    def on(self, node: str) -> tuple[Booking, ...]:
        bookings: tuple[Booking, ...] = self._on_node.get(node, ())
        return bookings

    def book(self, claim: Claim, role: Role, count: int, node: str | None = None) -> list[Pod]:
        """Bind up to `count` pods, first those that exist, so that no quota is charged twice.

        With a `node`, they go there, whatever a quota says.
        """
        job, pending = claim.job.id, claim.pending_as(role)
        candidate: Candidate = getattr(claim.job.gang.pods(self.cluster), role)
        policies, pods = self.cluster.policies, []
        if policies.quotas and not node:
            allowed = policies.allowance(self.cluster.state, candidate).pods
            count = min(count, len(pending) + allowed)
        places = itertools.repeat(node) if node else self._nodes_for(candidate)
        for index in range(count):
            if (place := next(places, None)) is None and not policies.quotas:
                break
            # A pod with no node is created all the same, and counts towards quotas.
            if index < len(pending):
                pod = pending[index]._replace(node=place)
            else:
                pod = candidate.bound(f"{job} booked {role} {index}", place)
            self._enter(Booking(job, role, candidate, pod))
            pods.append(pod)
        if pods:
            keys = [(pod.namespace, pod.name) for pod in pods]
            self._of_job.put(job, (*self._of_job.get(job, ()), *keys))
        return [pod for pod in pods if pod.node]

    def make_way(self, driver: Candidate, node: str) -> list[Booking]:
        """Unbind executors that are booked on the node until the driver fits there."""
        state, displaced = self.cluster.state, []
        for booking in reversed(self.on(node)):
            if booking.role == "executor":
                if framework.feasible_nodes(state, driver)[state.nodes.rows[node]]:
                    break
                self._leave(booking.pod)
                state.add_pod(booking.pod._replace(node=None))
                displaced.append(booking)
                self.room_freed()
        return displaced

    def move(self, displaced: Booking) -> bool:
        if node := next(self._nodes_for(displaced.candidate), None):
            self._enter(displaced._replace(pod=displaced.pod._replace(node=node)))
        return node is not None

    def cancel(self, job: str) -> tuple[PodKey, ...]:
        """Remove the job's booked pods, and return them."""
        keys = self._of_job.discard(job) or ()
        for key in keys:
            if pod := self.cluster.state.remove_pod(*key):
                self._leave(pod)
        return keys

    def room_freed(self) -> None:
        self._placeless.clear()

    def _enter(self, booking: Booking) -> None:
        self.cluster.state.add_pod(booking.pod)
        if node := booking.pod.node:
            self._on_node.put(node, (*self._on_node.get(node, ()), booking))

    def _leave(self, pod: Pod) -> None:
        if pod.node:
            self._on_node.put(
                pod.node, tuple([it for it in self.on(pod.node) if it.pod is not pod])
            )

    def _nodes_for(self, pod: Candidate) -> Iterator[str]:
        """A node for each such pod that the caller binds, with pools growing as they must."""
        if (kind := (pod.footprint, pod.constraints)) in self._placeless:
            return
        yield from framework.best_nodes(self.cluster.state, pod)
        while self._pools and (grown := Autoscaler(self.cluster, self._pools).grown_for(pod)):
            self.cluster = grown
            yield grown.nodes[-1].name
            yield from framework.best_nodes(self.cluster.state, pod)
        if not framework.has_peers(self.cluster.state, pod):  # Or its labels may be the cause.
            self._placeless.add(kind)
