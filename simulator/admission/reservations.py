"""Reserves room for the pods of launched jobs that are not bound yet.

Pods are booked in the order in which kube-scheduler meets them: every driver, and then the
executors, which appear only once their driver runs. A job keeps its bookings until its own pods
change, its room is taken, or a pod changes that a rule ties it to.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Self, TypeAlias

from simulator import framework
from simulator.admission.bookings import ROLES, Booking, Bookings
from simulator.admission.job_pods import JobPods
from simulator.admission.jobs import Live, Waiting
from simulator.admission.rule_index import RuleIndex, may_repel_any_pod
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.model.pod import Pod

InLaunchOrder: TypeAlias = Callable[[Iterable[str]], list[JobPods]]
"""Sorts jobs by their launch, and leaves out those that have ended or lack no pod."""


class _Launch(NamedTuple):
    job: Waiting
    driver: list[Pod]  # Empty if it has no place.
    displaced: list[Booking]
    unmoved: set[str]  # The jobs of those that found no other node.


class Reservations:
    """The cluster as it will be once every launched job's pods have been scheduled."""

    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.is_empty = True
        self._pools = pools
        self._bookings = Bookings(cluster, pools)
        self._with_drivers = cluster  # What the next driver will find when it arrives.
        self._short: set[str] = set()  # Jobs with any pod that has no place.
        self._below_minimum: dict[str, Live | Waiting] = {}
        self._rules = RuleIndex()
        self._launches: tuple[_Launch, ...] = ()  # Those that `including` has added.

    @property
    def below_minimum(self) -> tuple[Live | Waiting, ...]:
        """Launched jobs for whose driver or minimum of executors no node could be booked."""
        return tuple(self._below_minimum.values())

    @property
    def cluster(self) -> Cluster:
        """The cluster with every booked pod bound, and every node that pools will add for them."""
        return self._bookings.cluster

    @classmethod
    def of(cls, cluster: Cluster, incomplete: Sequence[JobPods], pools: Sequence[NodePool]) -> Self:
        """Book every missing pod of these jobs afresh."""
        if not incomplete:
            return cls(cluster, pools)
        self = cls(cluster.copy(), pools)
        self.is_empty = False
        for job_pods in incomplete:
            self._bookings.book(job_pods, "driver", int(not job_pods.has_driver))
        self._with_drivers = self.cluster.copy()
        for job_pods in incomplete:
            self._book_executors(job_pods)
            self._index_rules(job_pods)
        return self

    def including(self, job: Waiting) -> tuple["Reservations", bool]:
        """Return the reservations with the job launched too, and whether all still fit.

        They do if the job gets its minimum, and its driver costs no booked executor its place. The
        result can't be updated, but these reservations can `adopt` it.
        """
        after = Reservations(self._with_drivers.copy(), self._pools)
        after._bookings = self._bookings.copy()
        after._below_minimum, after.is_empty = self._below_minimum.copy(), False
        job_pods = JobPods(job)
        launch = _Launch(job, *after._book_driver(job_pods), unmoved=after._short.copy())
        after._launches = (*self._launches, launch)
        return after, after._book_executors(job_pods) and not launch.unmoved

    def adopt(self, cycle: "Reservations") -> tuple[set[str], set[str]]:
        """Take over what `including` has booked since, so that it need not be booked again.

        Return the jobs that it included, and those whose bookings they disturbed.
        """
        self._bookings, self._with_drivers = cycle._bookings, cycle._with_drivers
        self.is_empty, disturbed = cycle.is_empty, set()
        for job, driver, displaced, unmoved in cycle._launches:
            disturbed |= self._disturbed_by(driver, displaced) | unmoved
            self._count_booked(JobPods(job))
            self._index_rules(JobPods(job))
        return {it.job.id for it in cycle._launches}, disturbed

    def hand_over(self, job: str, pod: Pod) -> bool:
        """Give a job's new pending pod the node that is booked for it. Return whether one was."""
        if not (booking := self._bookings.hand_over(job, pod)):
            return False
        was_there = self._with_drivers.state.remove_pod(booking.pod.namespace, booking.pod.name)
        self._with_drivers.state.add_pod(pod._replace(node=was_there.node) if was_there else pod)
        return True

    def update(
        self, now: Cluster, changed: Sequence[Pod], jobs: set[str], in_launch_order: InLaunchOrder
    ) -> bool:
        """Apply the pods that were added or removed, and book again the jobs that they affect.

        `jobs` have changed themselves. Return False if all should be booked afresh.
        """
        if self.is_empty:
            return False
        if self.cluster.state.storage.version is not now.state.storage.version:
            jobs = jobs.union(self._rules.volumes)
        self._with_drivers.follow_quotas(now)
        if not (self.cluster.follow_quotas(now) or changed or jobs):
            return True
        bound = [pod for pod in changed if pod.node]
        arrived = [pod for pod in bound if _is_in(now, pod)]
        if any(map(may_repel_any_pod, arrived)):
            return False
        has_grown = self.cluster.state.nodes is not now.state.nodes
        if has_grown and any(pod.is_permanent for pod in changed):
            return False  # New nodes may have other DaemonSets now.
        freed = self._freed_nodes(now, bound, jobs, in_launch_order) if has_grown else set()

        released = self._cancel(jobs | self._depending_on(bound), now)
        self._follow(now, changed)
        in_the_way = self._in_conflict_with(arrived).union(self._on_overcommitted_nodes(arrived))
        released |= self._cancel(in_the_way, now)
        self._bookings.room_freed()
        self._rebook(released, now, in_launch_order)
        return not (freed and self._may_need_fewer_nodes(now, freed))

    def _rebook(self, released: set[str], now: Cluster, in_launch_order: InLaunchOrder) -> None:
        """Book the released jobs, and give any room that has appeared to those that are short."""
        disturbed: set[str] = set()
        for job_pods in in_launch_order(released | self._short):
            if not self._has_driver(job_pods):
                disturbed |= self._disturbed_by(*self._book_driver(job_pods))
                self._index_rules(job_pods)
        if disturbed := self._cancel(disturbed, now):
            self._bookings.room_freed()
        released = released | disturbed
        for job_pods in in_launch_order(released | self._short):
            if job_pods.job.id in disturbed and not job_pods.has_driver:
                # It takes room that is left, since to displace executors could disturb more jobs.
                for pod in self._bookings.book(job_pods, "driver", 1):
                    self._with_drivers.state.add_pod(pod)
            if job_pods.job.id in released or self._may_get_more(job_pods):
                self._book_executors(job_pods)
                self._index_rules(job_pods)
            else:
                self._count_booked(job_pods)

    def _book_driver(self, job_pods: JobPods) -> tuple[list[Pod], list[Booking]]:
        """Book a job's driver. Return it if it has a place, and the executors that it displaced.

        The driver goes where kube-scheduler will put it. That knows nothing of executors to come,
        so those that are booked there may have to move.
        """
        bookings, displaced = self._bookings, []
        driver = job_pods.job.gang.pods(self.cluster).driver
        if node := framework.best_node(self._with_drivers.state, driver):
            displaced = bookings.displace_executors(driver, node)
        booked = bookings.book(job_pods, "driver", 1, node)
        if node:
            self._with_drivers.state.add_pod(*booked)
        self._short.update(it.job for it in displaced if not bookings.move(it))
        return booked, displaced

    def _book_executors(self, job_pods: JobPods) -> bool:
        """Book the job's missing executors, and return whether it has its driver and minimum."""
        missing = job_pods.job.gang.executors - self._executors(job_pods)
        self._bookings.book(job_pods, "executor", missing)
        return self._count_booked(job_pods)

    def _count_booked(self, job_pods: JobPods) -> bool:
        """Note whether the job is short of room, and return whether it has its minimum."""
        job, has_driver, executors = (
            job_pods.job,
            self._has_driver(job_pods),
            self._executors(job_pods),
        )
        if has_driver and executors >= job.gang.executors:
            self._short.discard(job.id)
        else:
            self._short.add(job.id)
        if has_driver and executors >= job.gang.needed:
            self._below_minimum.pop(job.id, None)
            return True
        self._below_minimum[job.id] = job
        return False

    def _has_driver(self, job_pods: JobPods) -> bool:
        return job_pods.has_driver or bool(self._bookings.nodes_of(job_pods.job.id, "driver"))

    def _executors(self, job_pods: JobPods) -> int:
        """Count the job's executors that are bound or booked."""
        return job_pods.executors + len(self._bookings.nodes_of(job_pods.job.id, "executor"))

    def _may_get_more(self, job_pods: JobPods) -> bool:
        """Whether a node or a pool may have room for an executor, or a quota may admit one."""
        cluster = self.cluster
        executor = job_pods.job.gang.pods(cluster).executor
        if cluster.policies.quotas or Autoscaler(cluster, self._pools).can_grow:
            return True
        return bool(framework.feasible_nodes(cluster.state, executor).any())

    def _index_rules(self, job_pods: JobPods) -> None:
        job = job_pods.job
        for role, pod in job.gang.pods(self.cluster).by_role().items():
            if self._bookings.nodes_of(job.id, role):
                self._rules.add(job.id, role, pod, self.cluster.state)

    def _disturbed_by(self, driver: list[Pod], displaced: list[Booking]) -> set[str]:
        return self._in_conflict_with(driver) | self._depending_on(it.pod for it in displaced)

    def _depending_on(self, pods: Iterable[Pod]) -> set[str]:
        return {job for pod in pods for job in self._rules.depending_on(pod, self._bookings)}

    def _in_conflict_with(self, pods: Iterable[Pod]) -> set[str]:
        return {job for pod in pods for job in self._rules.in_conflict_with(pod, self._bookings)}

    def _cancel(self, jobs: set[str], now: Cluster) -> set[str]:
        """Cancel the jobs' bookings, and those that depend on them. Return all of those jobs."""
        cancelled: set[str] = set()
        while jobs:
            pods = [pod for job in sorted(jobs) for pod in self._bookings.cancel(job)]
            self._follow(now, pods)
            for job in jobs:
                self._rules.discard(job)
                self._below_minimum.pop(job, None)
            cancelled |= jobs
            jobs = self._depending_on(pod for pod in pods if pod.node) - cancelled
        self._short -= cancelled
        return cancelled

    def _follow(self, now: Cluster, pods: Sequence[Pod]) -> None:
        self.cluster.follow_pods(now, pods)
        self._with_drivers.follow_pods(now, pods)

    def _freed_nodes(
        self, now: Cluster, bound: Iterable[Pod], jobs: set[str], in_launch_order: InLaunchOrder
    ) -> set[str]:
        """Return the nodes that pods have left, and those of bookings that are no longer needed."""
        done = jobs.difference(it.job.id for it in in_launch_order(jobs))
        booked = {it for job in done for role in ROLES for it in self._bookings.nodes_of(job, role)}
        return booked.union(str(pod.node) for pod in bound if not _is_in(now, pod))

    def _may_need_fewer_nodes(self, now: Cluster, freed: set[str]) -> bool:
        """Whether a pool's new node is unused, or a pod on one could go to a freed node."""
        state = self.cluster.state
        by_node = [self._bookings.on(name) for name in state.nodes.names[len(now.nodes) :]]
        pods = {(it.job, it.role): it.candidate for bookings in by_node for it in bookings}
        nodes = state.nodes.named(freed)
        has_room = (framework.feasible_nodes(state, pod)[nodes].any() for pod in pods.values())
        return not all(by_node) or any(has_room)

    def _on_overcommitted_nodes(self, arrived: Iterable[Pod]) -> Iterator[str]:
        state = self.cluster.state
        for pod in arrived:
            if bookings := self._bookings.on(str(pod.node)):
                row = state.nodes.rows[str(pod.node)]
                if any(state.free(name)[row] < 0 for name in pod.footprint.requests):
                    yield from (it.job for it in bookings)


def _is_in(cluster: Cluster, pod: Pod) -> bool:
    return cluster.state.pods.get((pod.namespace, pod.name)) is pod
