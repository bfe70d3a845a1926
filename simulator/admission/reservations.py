"""The cluster as it will be once the pods of every launched job have arrived.

Pods are booked in the order in which kube-scheduler meets them: every driver, and then the
executors, which appear only once their driver runs.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

from simulator import framework
from simulator.admission.jobs import JOB_LABEL, ROLE_LABEL, Live, Waiting
from simulator.cluster import Cluster
from simulator.gang.growth import Autoscaler
from simulator.gang.pools import NodePool
from simulator.model.pod import Candidate, Pod


def prepare(cluster: Cluster, job_label: str = JOB_LABEL) -> None:
    """Call this before copying a cluster for `decide`, so that no copy looks at every pod again."""
    cluster.state.census(job_label, ROLE_LABEL)
    cluster.at_rest()


class _Booking(NamedTuple):
    candidate: Candidate
    pod: Pod


class Reservations:
    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.cluster = cluster
        """With every booked pod bound, and every node that pools will add for them."""
        self.stranded: tuple[Live | Waiting, ...] = ()
        """Launched jobs whose driver or minimum of executors has no place even so."""
        self.is_empty = True
        self._with_drivers = cluster  # What the next driver will find when it arrives.
        self._pools = pools
        self._executors_on: dict[str, tuple[_Booking, ...]] = {}
        self._placeless: set[object] = set()

    @classmethod
    def of(
        cls, cluster: Cluster, live: Sequence[Live], pools: Sequence[NodePool], job_label: str
    ) -> Self:
        bound = cluster.state.census(job_label, ROLE_LABEL).get
        incomplete = [
            job
            for job in live
            if bound((job.id, "executor"), 0) < job.gang.executors or not bound((job.id, "driver"))
        ]
        if not incomplete:
            return cls(cluster, pools)
        pending = defaultdict(list)
        for pod in cluster.state.unbound.values():
            pending[pod.labels.get(job_label), pod.labels.get(ROLE_LABEL)].append(pod)

        self = cls(cluster.copy(), pools)
        self.is_empty = False
        driverless = {
            job.id
            for job in incomplete
            if not bound((job.id, "driver"))
            and not self._book(job.gang.pods(cluster).driver, 1, pending[job.id, "driver"])
        }
        self._with_drivers = self.cluster.copy()
        for job in incomplete:
            have, executor = bound((job.id, "executor"), 0), job.gang.pods(cluster).executor
            missing = job.gang.executors - have
            have += self._book_executors(executor, missing, pending[job.id, "executor"])
            if job.id in driverless or have < job.gang.needed:
                self.stranded += (job,)
        return self

    def including(self, job: Waiting) -> tuple[Self, bool]:
        """The reservations once the job is launched, and whether everyone's room still holds.

        Its driver goes where kube-scheduler will put it, which knows nothing of executors to come.
        """
        after = copy.copy(self)
        after.cluster, after.is_empty = self.cluster.copy(), False
        after._with_drivers = self._with_drivers.copy()
        after._executors_on, after._placeless = dict(self._executors_on), set(self._placeless)
        driver, executor = job.gang.pods(self.cluster)

        displaced: list[_Booking] = []
        if node := framework.best_node(after._with_drivers.state, driver):
            displaced = after._make_way(driver, node)
            pod = driver.bound(f"driver of {job.id}", node)
            after._with_drivers.state.add_pod(pod)
            after.cluster.state.add_pod(pod)
        has_driver = bool(node or after._book(driver, 1))
        moved = sum(after._book_executors(it.candidate, 1, [it.pod]) for it in displaced)
        booked = after._book_executors(executor, job.gang.executors)
        is_seated = has_driver and booked >= job.gang.needed
        if not is_seated:
            after.stranded += (job,)
        return after, is_seated and moved == len(displaced)

    def _make_way(self, driver: Candidate, node: str) -> list[_Booking]:
        """Unbind executors that are booked on the node until the driver fits there."""
        state, displaced = self.cluster.state, []
        staying = list(self._executors_on.get(node, ()))
        while staying and not framework.feasible_nodes(state, driver)[state.nodes.rows[node]]:
            displaced.append(staying.pop())
            state.add_pod(displaced[-1].pod._replace(node=None))
            self._placeless.clear()
        self._executors_on[node] = tuple(staying)
        return displaced

    def _book_executors(self, executor: Candidate, count: int, pending: Sequence[Pod] = ()) -> int:
        pods = self._book(executor, count, pending)
        for pod in pods:
            node = str(pod.node)
            self._executors_on[node] = (*self._executors_on.get(node, ()), _Booking(executor, pod))
        return len(pods)

    def _book(self, candidate: Candidate, count: int, pending: Sequence[Pod] = ()) -> list[Pod]:
        """Bind up to `count` pods, first those that exist, so that no quota is charged twice."""
        policies, booked = self.cluster.policies, []
        if policies.quotas:
            allowed = policies.allowance(self.cluster.state, candidate).pods
            count = min(count, len(pending) + allowed)
        for index in range(count):
            node = self._node_for(candidate)
            if node is None and not policies.quotas:
                break
            # A pod with no node is created all the same, and counts towards quotas.
            name = f"booked #{len(self.cluster.state.pods)}"
            pod = pending[index] if index < len(pending) else candidate.bound(name, "")
            pod = pod._replace(node=node)
            self.cluster.state.add_pod(pod)
            if node:
                booked.append(pod)
        return booked

    def _node_for(self, pod: Candidate) -> str | None:
        kind = pod.footprint, pod.constraints
        if kind in self._placeless:
            return None
        if node := framework.best_node(self.cluster.state, pod):
            return node
        if self._pools and (grown := Autoscaler(self.cluster, self._pools).grown_for(pod)):
            self.cluster = grown
            return grown.nodes[-1].name
        self._placeless.add(kind)
        return None
