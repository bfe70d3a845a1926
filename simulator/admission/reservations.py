"""The cluster as it will be once the pods of every launched job have arrived.

Pods are booked in the order in which kube-scheduler meets them: every driver, and then the
executors, which appear only once their driver runs.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from simulator import framework
from simulator.admission.bookings import Bookings
from simulator.admission.claims import Claim
from simulator.admission.jobs import Live, Waiting
from simulator.cluster import Cluster
from simulator.gang.pools import NodePool
from simulator.model.pod import Pod, PodKey


class Reservations:
    def __init__(self, cluster: Cluster, pools: Sequence[NodePool]) -> None:
        self.stranded: tuple[Live | Waiting, ...] = ()
        """Launched jobs whose driver or minimum of executors has no place even so."""
        self.is_empty = True
        self._bookings = Bookings(cluster, pools)
        self._with_drivers = cluster  # What the next driver will find when it arrives.
        self._short: set[str] = set()  # Jobs with any pod that has no place.
        self._excused: set[str] = set()  # Those that were so before `release`.
        self._fragile: set[str] = set()  # Jobs whose place any other pod may bear on.

    @property
    def cluster(self) -> Cluster:
        """With every booked pod bound, and every node that pools will add for them."""
        return self._bookings.cluster

    @classmethod
    def of(cls, cluster: Cluster, claims: Sequence[Claim], pools: Sequence[NodePool]) -> Self:
        if not claims:
            return cls(cluster, pools)
        self = cls(cluster.copy(), pools)
        self.is_empty = False
        drivers = [it.has_driver or bool(self._bookings.book(it, "driver", 1)) for it in claims]
        self._with_drivers = self.cluster.copy()
        for claim, has_driver in zip(claims, drivers, strict=True):
            self._seat_executors(claim, has_driver)
        return self

    def has_grown(self, cluster: Cluster) -> bool:
        return self.cluster.state.nodes is not cluster.state.nodes

    def including(self, job: Waiting) -> tuple["Reservations", bool]:
        """The reservations once the job is launched, and whether everyone's room still holds."""
        after = Reservations(self._with_drivers.copy(), ())
        after._bookings = self._bookings.copy()
        after.stranded, after.is_empty = self.stranded, False
        return after, after._seat(Claim(job))

    def release(self, now: Cluster, changed: Sequence[Pod], jobs: set[str]) -> set[str] | None:
        """Take in the pods that have come or gone, and cancel the bookings that they put in doubt.

        Return the jobs to `rebook`, `jobs` among them, or None if nothing can be kept.
        """
        if self.is_empty:
            return None
        self._excused = set(self._short)
        quotas_moved = self.cluster.follow_quotas(now)
        if not (changed or jobs or quotas_moved):
            return jobs
        bound = [pod for pod in changed if pod.node]
        arrived = [pod for pod in bound if now.state.pods.get((pod.namespace, pod.name)) is pod]
        if any(it.is_required and not it.attracts for pod in arrived for it in pod.footprint.terms):
            return None
        if self.has_grown(now) and len(arrived) < len(bound):
            return None  # A pool may no longer need to grow as far.

        jobs = jobs | self._short | self._fragile
        self._cancel(jobs, now)
        self._copy_pods(((pod.namespace, pod.name) for pod in changed), now)
        crowded_out = set(self._crowded_out(arrived))
        self._cancel(crowded_out, now)
        self._bookings.room_freed()
        return jobs | crowded_out

    def rebook(self, claims: Sequence[Claim]) -> bool:
        """Say whether all are as well off as before. If not, fresh bookings may do better."""
        for claim in claims:
            self._seat(claim)
        return self._short <= self._excused

    def _seat(self, claim: Claim) -> bool:
        """The driver goes where kube-scheduler will put it, which knows of no executors to come."""
        bookings, has_driver, displaced = self._bookings, claim.has_driver, []
        if not has_driver:
            driver = claim.job.gang.pods(self.cluster).driver
            if node := framework.best_node(self._with_drivers.state, driver):
                displaced = bookings.make_way(driver, node)
            booked = bookings.book(claim, "driver", 1, node)
            if node:
                self._with_drivers.state.add_pod(*booked)
            has_driver = bool(booked)
        unmoved = [it.job for it in displaced if not bookings.move(it)]
        self._short.update(unmoved)
        self._excused.difference_update(unmoved)
        return self._seat_executors(claim, has_driver) and not unmoved

    def _seat_executors(self, claim: Claim, has_driver: bool) -> bool:
        job, gang = claim.job, claim.job.gang
        booked = self._bookings.book(claim, "executor", gang.executors - claim.executors)
        executors = claim.executors + len(booked)
        if not has_driver or executors < gang.executors:
            self._short.add(job.id)
        if any(pod.has_hard_rules for pod in gang.pods(self.cluster)):
            self._fragile.add(job.id)
        is_seated = has_driver and executors >= gang.needed
        if not is_seated:
            self.stranded += (job,)
        return is_seated

    def _cancel(self, jobs: set[str], now: Cluster) -> None:
        for job in sorted(jobs):
            self._copy_pods(self._bookings.cancel(job), now)
        self._short -= jobs
        self._fragile -= jobs
        self.stranded = tuple(job for job in self.stranded if job.id not in jobs)

    def _copy_pods(self, keys: Iterable[PodKey], now: Cluster) -> None:
        for key in keys:
            pod = now.state.pods.get(key)
            for cluster in (self.cluster, self._with_drivers):
                if pod:
                    cluster.add_pod(pod)
                else:
                    cluster.remove_pod(*key)

    def _crowded_out(self, arrived: Iterable[Pod]) -> Iterator[str]:
        state = self.cluster.state
        for pod in arrived:
            if bookings := self._bookings.on(str(pod.node)):
                row = state.nodes.rows[str(pod.node)]
                if any(state.free(name)[row] < 0 for name in pod.footprint.requests):
                    yield from (it.job for it in bookings)
