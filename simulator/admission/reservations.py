"""Reserves room for the pods of launched jobs that are not bound yet.

Pods are booked in the order in which kube-scheduler meets them: every driver, and then the
executors, which appear only once their driver runs.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from simulator import framework
from simulator.admission.bookings import Bookings
from simulator.admission.job_pods import JobPods
from simulator.admission.jobs import Live, Waiting
from simulator.autoscaling.declared import NodePool
from simulator.cluster import Cluster
from simulator.model.pod import Pod, PodKey


class Reservations:
    """The cluster as it will be once every launched job's pods have been scheduled."""

    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.below_minimum: tuple[Live | Waiting, ...] = ()
        """Launched jobs for whose driver or minimum of executors no node could be booked."""
        self.is_empty = True
        self._bookings = Bookings(cluster, pools)
        self._with_drivers = cluster  # What the next driver will find when it arrives.
        self._short: set[str] = set()  # Jobs with any pod that has no place.
        self._already_short: set[str] = set()  # Those that were so before `release`.
        self._sensitive: set[str] = set()  # Jobs with an active filter that reads other pods.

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
        drivers = [it.has_driver or bool(self._bookings.book(it, "driver", 1)) for it in incomplete]
        self._with_drivers = self.cluster.copy()
        for job_pods, has_driver in zip(incomplete, drivers, strict=True):
            self._book_executors(job_pods, has_driver)
        return self

    def has_grown(self, cluster: Cluster) -> bool:
        """Whether the bookings count on nodes that `cluster` does not have."""
        return self.cluster.state.nodes is not cluster.state.nodes

    def including(self, job: Waiting) -> tuple["Reservations", bool]:
        """Return the reservations with the job launched too, and whether all still fit.

        They do if the job gets its minimum, and its driver costs no booked executor its place.
        """
        after = Reservations(self._with_drivers.copy(), ())
        after._bookings = self._bookings.copy()
        after.below_minimum, after.is_empty = self.below_minimum, False
        return after, after._book_job(JobPods(job))

    def release(self, now: Cluster, changed: Sequence[Pod], jobs: set[str]) -> set[str] | None:
        """Apply the pods that were added or removed, and cancel the bookings that they may affect.

        Return the jobs to `rebook`, which include `jobs`, or None if nothing can be kept.
        """
        if self.is_empty:
            return None
        self._already_short = set(self._short)
        usage_moved = self.cluster.follow_quotas(now)
        if not (changed or jobs or usage_moved):
            return jobs
        bound = [pod for pod in changed if pod.node]
        arrived = [pod for pod in bound if now.state.pods.get((pod.namespace, pod.name)) is pod]
        if any(map(framework.activates_a_filter, arrived)):
            return None  # Any booking may now be on a node that is ruled out.
        if self.has_grown(now) and len(arrived) < len(bound):
            return None  # A pool may no longer need to grow as far.

        jobs = jobs | self._short | self._sensitive
        self._cancel(jobs, now)
        self._copy_pods(((pod.namespace, pod.name) for pod in changed), now)
        overcommitted = set(self._jobs_on_overcommitted_nodes(arrived))
        self._cancel(overcommitted, now)
        self._bookings.room_freed()
        return jobs | overcommitted

    def rebook(self, incomplete: Sequence[JobPods]) -> bool:
        """Book the released jobs again, and return whether no other job has become short of room.

        If one has, booking everything afresh may do better.
        """
        for job_pods in incomplete:
            self._book_job(job_pods)
        return self._short <= self._already_short

    def _book_job(self, job_pods: JobPods) -> bool:
        """Book a job's driver and executors, and return whether all still fit, as in `including`.

        The driver goes where kube-scheduler will put it. That knows nothing of executors to come,
        so those that are booked there may have to move.
        """
        bookings, has_driver, displaced = self._bookings, job_pods.has_driver, []
        if not has_driver:
            driver = job_pods.job.gang.pods(self.cluster).driver
            if node := framework.best_node(self._with_drivers.state, driver):
                displaced = bookings.displace_executors(driver, node)
            booked = bookings.book(job_pods, "driver", 1, node)
            if node:
                self._with_drivers.state.add_pod(*booked)
            has_driver = bool(booked)
        unmoved = [it.job for it in displaced if not bookings.move(it)]
        self._short.update(unmoved)
        self._already_short.difference_update(unmoved)
        return self._book_executors(job_pods, has_driver) and not unmoved

    def _book_executors(self, job_pods: JobPods, has_driver: bool) -> bool:
        """Book the job's missing executors, and return whether it has its driver and minimum."""
        job, gang = job_pods.job, job_pods.job.gang
        booked = self._bookings.book(job_pods, "executor", gang.executors - job_pods.executors)
        executors = job_pods.executors + len(booked)
        if not has_driver or executors < gang.executors:
            self._short.add(job.id)
        state = self.cluster.state
        if any(framework.is_filtered_by_pods(state, pod) for pod in gang.pods(self.cluster)):
            self._sensitive.add(job.id)
        has_minimum = has_driver and executors >= gang.needed
        if not has_minimum:
            self.below_minimum += (job,)
        return has_minimum

    def _cancel(self, jobs: set[str], now: Cluster) -> None:
        for job in sorted(jobs):
            self._copy_pods(self._bookings.cancel(job), now)
        self._short -= jobs
        self._sensitive -= jobs
        self.below_minimum = tuple(job for job in self.below_minimum if job.id not in jobs)

    def _copy_pods(self, keys: Iterable[PodKey], now: Cluster) -> None:
        for key in keys:
            pod = now.state.pods.get(key)
            for cluster in (self.cluster, self._with_drivers):
                if pod:
                    cluster.add_pod(pod)
                else:
                    cluster.remove_pod(*key)

    def _jobs_on_overcommitted_nodes(self, arrived: Iterable[Pod]) -> Iterator[str]:
        state = self.cluster.state
        for pod in arrived:
            if bookings := self._bookings.on(str(pod.node)):
                row = state.nodes.rows[str(pod.node)]
                if any(state.free(name)[row] < 0 for name in pod.footprint.requests):
                    yield from (it.job for it in bookings)
