"""Puts the live queue to the simulator's admission policy, the same one that replay uses.

The policy runs on a thread of its own, so no other work can delay it, and only that thread touches
the ledgers. Launches, ends and sizes are noted on the event loop, and reach them with the next
decision, together with the copies of the clusters that were taken at the same moment. Of a config's
`clusters`, none is waited for: one that cannot be seen is closed for that decision.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from orchestrator.clusters.check_pool import MAX_SMALL_EXECUTORS
from orchestrator.clusters.target import Target, settle_all
from orchestrator.clusters.yielding import SWITCH_INTERVAL
from orchestrator.platform import Platform
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.planning import PlannedJob
from simulator import Cluster
from simulator.admission import Ledger, Live, Waiting
from simulator.admission.growth import Growing, Growth, grow
from simulator.admission.jobs import Choice
from simulator.admission.member import DRAINED, Member
from simulator.admission.policy import decide_among

T = TypeVar("T")


@dataclass(eq=False)
class _Account:
    """The live jobs of one cluster."""

    ledger: Ledger = field(default_factory=Ledger)
    live: int = 0
    changes: dict[str, Live | None] = field(default_factory=dict)  # That the ledger has yet to get.
    sizes: dict[str, int] = field(default_factory=dict)  # Of dynamic jobs, in executors, likewise.
    stalled: set[str] = field(default_factory=set)  # Jobs whose launch fails, and is tried again.
    booked: Cluster | None = None
    booked_version: object = None  # The view's, unless a job has since begun or ended.

    def take_changes(self) -> Callable[[], None]:
        """Return a function that gives the ledger every change so far, for its thread to call."""
        changes, sizes, self.changes, self.sizes = self.changes, self.sizes, {}, {}

        def apply() -> None:
            for job_id, live in changes.items():
                if live:
                    self.ledger.add(live)
                else:
                    self.ledger.remove(job_id)
            for job_id, executors in sizes.items():
                self.ledger.resize(job_id, executors)

        return apply


class Admission:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="admission")
        self._accounts = defaultdict[str, _Account](_Account)  # By `member_name`.
        self._account_of: dict[str, _Account] = {}  # By live job.
        # From this cycle's decision, if it had one: the jobs that a limit holds back, and the
        # queues that launched a job, behind which more may wait for the next cycle.
        self._held_at_limit: list[Waiting] = []
        self._launching_queues: set[str] = set()

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def record_launch(self, attempt: OpenAttempt, cluster: str = "") -> None:
        """Count an attempt on the cluster that has this `member_name`."""
        job = attempt.job
        self.record_end(job.id)
        account = self._account_of[job.id] = self._accounts[cluster]
        account.live += 1
        account.changes.pop(job.id, None)  # The ledger takes jobs in the order of their launch.
        account.changes[job.id] = Live(
            job.id, job.queue, attempt.gang, attempt.plan.shape, endless=job.retries is None
        )
        self.record_size(job.id, attempt.executors)

    def record_size(self, job_id: str, executors: int) -> None:
        if account := self._account_of.get(job_id):
            account.sizes[job_id], account.booked_version = executors, None

    def record_stall(self, job_id: str, *, is_stalled: bool) -> None:
        if account := self._account_of.get(job_id):
            (account.stalled.add if is_stalled else account.stalled.discard)(job_id)

    def record_end(self, job_id: str) -> None:
        if account := self._account_of.pop(job_id, None):
            account.changes[job_id] = account.booked_version = None
            account.live -= 1
            account.stalled.discard(job_id)

    async def decide(
        self,
        platform: Platform,
        due: Sequence[PlannedJob],
        slots: int,
        now: datetime,
        drained: Collection[str] = (),
    ) -> list[Choice]:
        """Choose up to `slots` jobs to launch, and say why those that are passed over wait.

        With no `clusters`, raise Unavailable while the one can't be seen, rather than launch blind.
        """
        members = await self._members(platform, drained)

        def choose() -> list[Choice]:
            waiting = [tuple(each.waiting.values()) for each in due]
            return decide_among(
                members, waiting, queues=platform.queues, slots=slots, now=now.timestamp()
            )

        with SWITCH_INTERVAL.shortened() if any(map(_is_large, due)) else contextlib.nullcontext():
            decisions = await self._with_ledgers(choose)
        by_id = {each.record.id: each for each in due}
        held = (it for it in decisions if (it.action, it.cause) == ("hold", "queue_limit"))
        self._held_at_limit = [by_id[it.id].waiting[it.cluster] for it in held]
        launched = (it.id for it in decisions if it.action == "launch")
        self._launching_queues = {by_id[job_id].record.queue for job_id in launched}
        return decisions

    async def grow(
        self, platform: Platform, growing: Sequence[Growing], now: datetime
    ) -> dict[str, Growth]:
        """Say how many executors each of these live jobs may have. Call it once in each cycle."""
        held, self._held_at_limit = self._held_at_limit, []
        launching, self._launching_queues = self._launching_queues, set()
        if not (growing := [job for job in growing if job.queue not in launching]):
            return {}
        members = await self._members(platform, ())
        held = [job for job in held if any(job.cluster == it.name for it in members)]
        return await self._with_ledgers(
            lambda: grow(members, growing, held=held, queues=platform.queues, now=now.timestamp())
        )

    async def booked_cluster(self, target: Target) -> Cluster | None:
        """Return the cluster with launched jobs' reservations bound, or None if there are none.

        It is the same object for as long as nothing changes, so give a thread only a copy of it.
        """
        account, version = self._accounts[target.member_name], target.view.version
        if version is not None and version is account.booked_version:
            return account.booked
        if target.config.placement != "enforce" or (cluster := await _cluster_of(target)) is None:
            return None

        def book() -> Cluster | None:
            account.ledger.catch_up(cluster, target.pools)
            reservations = account.ledger.reservations()
            return None if reservations.is_empty else reservations.cluster.copy()

        account.booked_version = target.view.version
        try:
            account.booked = await self._with_ledgers(book)
        except BaseException:
            account.booked_version = None
            raise
        return account.booked

    async def _members(self, platform: Platform, drained: Collection[str]) -> list[Member]:
        if platform.config.clusters:
            await settle_all(platform.targets.values())
        members = [await self._member(platform, it, drained) for it in platform.targets.values()]
        # Jobs from before the config had `clusters` still count towards their queues.
        for name in self._accounts.keys() - {it.name for it in members}:
            if self._accounts[name].live:
                members.append(Member(name, None, self._accounts[name].ledger, closed=DRAINED))
            else:
                del self._accounts[name]
        return members

    async def _member(self, platform: Platform, target: Target, drained: Collection[str]) -> Member:
        account, mode = self._accounts[target.member_name], target.config.placement
        member = Member(target.member_name, None, account.ledger, target.pools)
        member.is_enforced, member.closed = mode == "enforce", target.why_closed(drained)
        member.has_stalled_launch = bool(account.stalled)
        is_asked = member.is_enforced or (mode == "warn" and len(platform.targets) > 1)
        if is_asked and not member.closed:
            member.cluster = await _cluster_of(target)
        if not platform.max_running and (most := target.backend.max_running):
            member.slots = most - account.live
        return member

    async def _with_ledgers(self, work: Callable[[], T]) -> T:
        """Run the work on the ledgers' thread, once they have every change so far."""
        updates = [it.take_changes() for it in self._accounts.values() if it.changes or it.sizes]

        def run() -> T:
            for update in updates:
                update()
            return work()

        # If the caller is cancelled, the ledgers must get the changes all the same.
        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, run))


async def _cluster_of(target: Target) -> Cluster | None:
    cluster = await target.view.for_placement(target.pools)
    if outage := target.view.outage:
        raise outage
    return cluster


def _is_large(planned: PlannedJob) -> bool:
    return any(it.gang.executors > MAX_SMALL_EXECUTORS for it in planned.forms.values())
