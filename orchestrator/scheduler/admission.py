"""Puts the live queue to the simulator's admission policy, the same one that replay uses.

The policy runs on a thread of its own, so no other work can delay it, and only that thread touches
the ledger. Launches, ends and sizes are noted on the event loop, and reach the ledger with the next
decision, together with the copy of the cluster that was taken at the same moment.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TypeVar

from orchestrator.clusters.check_pool import MAX_SMALL_EXECUTORS
from orchestrator.clusters.yielding import SWITCH_INTERVAL
from orchestrator.platform import Platform
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.planning import PlannedJob
from simulator import Cluster
from simulator.admission import Decision, Ledger, Live, Member, Waiting, decide
from simulator.admission.growth import Growing, Growth, grow

T = TypeVar("T")


class Admission:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="admission")
        self._ledger = Ledger()
        self._changes: dict[str, Live | None] = {}  # Since the last decision. None is an end.
        self._sizes: dict[str, int] = {}  # Of dynamic jobs, in executors, since then too.
        # From this cycle's decision, if it had one: the jobs that a limit holds back, and the
        # queues that launched a job, behind which more may wait for the next cycle.
        self._held_at_limit: list[PlannedJob] = []
        self._launching_queues: set[str] = set()
        self._booked: Cluster | None = None
        self._booked_version: object = None  # The view's, unless a job has since begun or ended.

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def record_launch(self, attempt: OpenAttempt) -> None:
        job, self._booked_version = attempt.job, None
        self._changes.pop(job.id, None)  # The ledger takes jobs in the order of their launch.
        self._changes[job.id] = Live(
            job.id, job.queue, attempt.gang, attempt.plan.shape, endless=job.retries is None
        )
        self._sizes[job.id] = attempt.executors

    def record_size(self, job_id: str, executors: int) -> None:
        self._sizes[job_id], self._booked_version = executors, None

    def record_end(self, job_id: str) -> None:
        self._changes[job_id] = self._booked_version = None

    async def decide(
        self, platform: Platform, due: Sequence[PlannedJob], slots: int, now: datetime
    ) -> list[Decision]:
        """Choose up to `slots` jobs to launch, and say why those that are passed over wait.

        Raise Unavailable while the cluster can't be seen, rather than launch blind.
        """
        cluster = await _cluster_to_enforce(platform)

        def choose() -> list[Decision]:
            return decide(
                cluster,
                [_as_waiting(each) for each in due],
                self._ledger,
                queues=platform.queues,
                pools=platform.target.pools,
                slots=slots,
                now=now.timestamp(),
            )

        may_take_long = any(each.gang.executors > MAX_SMALL_EXECUTORS for each in due)
        with SWITCH_INTERVAL.shortened() if may_take_long else contextlib.nullcontext():
            decisions = await self._with_ledger(choose)
        held = {it.id for it in decisions if (it.action, it.cause) == ("hold", "queue_limit")}
        self._held_at_limit = [each for each in due if each.record.id in held]
        launched = {it.id for it in decisions if it.action == "launch"}
        self._launching_queues = {each.record.queue for each in due if each.record.id in launched}
        return decisions

    async def grow(
        self, platform: Platform, growing: Sequence[Growing], now: datetime
    ) -> dict[str, Growth]:
        """Say how many executors each of these live jobs may have. Call it once in each cycle."""
        held, self._held_at_limit = self._held_at_limit, []
        launching, self._launching_queues = self._launching_queues, set()
        if not (growing := [job for job in growing if job.queue not in launching]):
            return {}
        cluster = await _cluster_to_enforce(platform)
        return await self._with_ledger(
            lambda: grow(
                [Member("", cluster, self._ledger, platform.target.pools)],
                growing,
                held=[_as_waiting(each) for each in held],
                queues=platform.queues,
                now=now.timestamp(),
            )
        )

    async def booked_cluster(self, platform: Platform) -> Cluster | None:
        """Return the cluster with launched jobs' reservations bound, or None if there are none.

        It is the same object for as long as nothing changes, so give a thread only a copy of it.
        """
        version = platform.target.view.version
        if version is not None and version is self._booked_version:
            return self._booked
        if (cluster := await _cluster_to_enforce(platform)) is None:
            return None

        def book() -> Cluster | None:
            self._ledger.catch_up(cluster, platform.target.pools)
            reservations = self._ledger.reservations()
            return None if reservations.is_empty else reservations.cluster.copy()

        self._booked_version = platform.target.view.version
        try:
            self._booked = await self._with_ledger(book)
        except BaseException:
            self._booked_version = None
            raise
        return self._booked

    async def _with_ledger(self, work: Callable[[], T]) -> T:
        """Run the work on the ledger's thread, once the ledger has every change so far."""
        changes, self._changes = self._changes, {}
        sizes, self._sizes = self._sizes, {}

        def run() -> T:
            for job_id, live in changes.items():
                if live:
                    self._ledger.add(live)
                else:
                    self._ledger.remove(job_id)
            for job_id, executors in sizes.items():
                self._ledger.resize(job_id, executors)
            return work()

        # If the caller is cancelled, the ledger must get the changes all the same.
        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, run))


async def _cluster_to_enforce(platform: Platform) -> Cluster | None:
    if platform.config.placement != "enforce":
        return None
    cluster = await platform.target.cluster_for_placement()
    if outage := platform.target.view.outage:
        raise outage
    return cluster


def _as_waiting(planned: PlannedJob) -> Waiting:
    record = planned.record
    return Waiting(
        id=record.id,
        queue=record.queue,
        priority=record.effective_priority,
        number=record.number,
        since=planned.queued_at.timestamp(),
        gang=planned.gang,
        shape=planned.plan.shape,
    )
