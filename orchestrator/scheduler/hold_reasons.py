"""Writes the reasons of the jobs that admission holds, and keeps them true.

Finding a remedy can take seconds on a large cluster, so reasons are written by a task of their own,
one job at a time, and admission never waits for it. First reasons go first. The others are looked
at again in turn, at a bounded pace, and written only if they differ. A reason is dropped if its job
has moved on.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from types import MappingProxyType

import structlog

from orchestrator.check.comparison import of_clusters
from orchestrator.clusters.check_pool import CheckTimedOut, TooManyChecks
from orchestrator.clusters.target import Target
from orchestrator.errors import Reason, Unavailable
from orchestrator.platform import Platform
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle, reasons, waiting_reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.pacing import SETTLE_SECONDS, Pacer
from orchestrator.scheduler.planning import PlannedJob
from orchestrator.status import Action
from orchestrator.timing import wait_for
from simulator import Cluster, Verdict
from simulator.admission.jobs import Choice
from simulator.admission.member import DRAINED, UNREACHABLE

_REMEDIES = {
    "queue_limit": "It starts once others in its queue end. The config's `limits` set how many.",
}
_USUAL_REMEDY = "It starts by itself once there is room. `berth priority` moves it up."
_LIMIT_TOO_LOW = "Raise the queue's `limits`, or cancel the job and submit a smaller one."
_NO_ROOM = (Verdict.WAIT, Verdict.NEVER)
_NONE_FOUND: Mapping[str, Reason | None] = MappingProxyType({})
log = structlog.get_logger()


@dataclass(frozen=True)
class Hold:
    """Admission's latest decision not to launch a job."""

    platform: Platform
    planned: PlannedJob
    decision: Choice
    since: datetime
    drains: Mapping[str, Action]  # By cluster, who closed it.
    lacks_slot: bool = False  # Admission has not come back to it, as it may launch no more jobs.

    @property
    def is_spared(self) -> bool:
        """Tell whether the job would fail, but that another config accepted it."""
        is_edited = self.planned.record.config_digest != self.platform.config_digest
        return is_edited and self.decision.action == "refuse"

    @property
    def answers(self) -> Sequence[Choice]:
        """What each cluster that the job waits for has said."""
        return self.decision.answers or (self.decision,)

    async def find_obstacle(
        self, answer: Choice, booked: Cluster | None = None, *, goes_first: bool = False
    ) -> Reason | None:
        """Ask the simulator what keeps the job off that answer's cluster, with a remedy."""
        target = self.planned.candidates[answer.cluster]
        return await target.placement.why_waiting(
            self.planned.job, self.planned.forms[target].plan, booked, goes_first=goes_first
        )

    def reason(self, obstacles: Mapping[str, Reason | None] = _NONE_FOUND) -> Reason:
        """Return the job's reason, given the obstacles that the simulator finds, by cluster."""
        each = {it.cluster: self._reason_on(it, obstacles.get(it.cluster)) for it in self.answers}
        reason = each[self.decision.cluster]
        if self.decision.cluster:
            reason = of_clusters(each, reason.code)
        return reasons.spared(self.planned.record, reason) if self.is_spared else reason

    def _reason_on(self, answer: Choice, obstacle: Reason | None) -> Reason:
        cause, target = answer.cause, self.planned.candidates[answer.cluster]
        reason = Reason(cause, answer.detail, _REMEDIES.get(cause, _USUAL_REMEDY))
        if cause in _NO_ROOM:
            return obstacle or reason
        if cause == DRAINED:
            return waiting_reasons.drained(target.name, self.drains.get(target.name))
        if cause == UNREACHABLE:
            return target.outage or reason
        return replace(reason, remedy=_LIMIT_TOO_LOW) if answer.action == "refuse" else reason

    def applied(self, job: JobRecord, reason: Reason | None) -> JobRecord:
        blamed = self.platform.config_digest if self.is_spared else None
        attempt = self.planned.attempt
        return lifecycle.hold(job, reason, attempt, held_by_config=blamed)

    def in_line(self, job: JobRecord) -> JobRecord:
        planned, digest = self.planned, self.platform.config_digest
        return lifecycle.join_line(job, planned.line, planned.attempt, digest)


class HoldReasons:
    def __init__(
        self, context: LeaderContext, booked: Callable[[Target], Awaitable[Cluster | None]]
    ) -> None:
        """`booked` gives a cluster with launched jobs' reservations, if there are any."""
        self._context, self._booked, self._pacer = context, booked, Pacer()
        self.holds: dict[str, Hold] = {}
        self._written: dict[str, Reason | None] = {}
        self._unexplained: dict[str, None] = {}  # Job ids, oldest first.
        self._refresh_at: dict[str, float] = {}  # In monotonic time, earliest first.
        self._has_work = asyncio.Event()

    def keep_only(self, job_ids: Collection[str]) -> None:
        for job_id in [it for it in self.holds if it not in job_ids]:
            self.forget(job_id)

    def forget(self, job_id: str) -> None:
        for by_job in (self.holds, self._written, self._unexplained, self._refresh_at):
            by_job.pop(job_id, None)

    def write_soon(self, hold: Hold) -> None:
        """Take a hold that the job's reason does not describe."""
        job_id = hold.decision.id
        self.holds[job_id], self._unexplained[job_id] = hold, None
        self._written.pop(job_id, None)
        self._has_work.set()

    def refresh_later(self, hold: Hold) -> None:
        """Take a hold that the job's reason may no longer describe."""
        self.holds[hold.decision.id] = hold
        self._refresh_at.setdefault(hold.decision.id, time.monotonic() + SETTLE_SECONDS)
        self._has_work.set()

    async def run(self) -> None:
        """Write reasons until cancelled."""
        while True:
            self._has_work.clear()
            if self._unexplained:
                del self._unexplained[job_id := next(iter(self._unexplained))]
                await self._write(self.holds[job_id])
            elif (delay := self._time_until_refresh()) is None or delay > 0:
                await wait_for(self._has_work, delay)
            else:
                del self._refresh_at[job_id := next(iter(self._refresh_at))]
                with self._pacer.working():
                    if await self._write(self.holds[job_id]):
                        self._pacer.count_rewrite()

    def _time_until_refresh(self) -> float | None:
        first = next(iter(self._refresh_at.values()), None)
        return None if first is None else max(first, self._pacer.ready_at) - time.monotonic()

    async def _write(self, hold: Hold) -> bool:
        """Store the hold's reason unless the job has it, and return whether it was stored."""
        job_id = hold.decision.id
        try:
            reason = await self._reason(hold)
            is_known = job_id in self._written and self._written[job_id] == reason
            if is_known or job_id not in self.holds or job_id in self._unexplained:
                return False
            self._written[job_id] = reason
            await self._context.update_job(job_id, lambda job: hold.applied(job, reason))
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("cannot say why a job waits", job=job_id)
            self.forget(job_id)  # So that the next cycle tries again.
        return True

    async def _reason(self, hold: Hold) -> Reason | None:
        """Return the job's reason, or None if it now waits only for its turn."""
        obstacles = {}
        for answer in hold.answers:
            cause, target = answer.cause, hold.planned.candidates[answer.cluster]
            if cause not in _NO_ROOM and not (hold.lacks_slot and cause == "reserved"):
                continue
            booked = await self._booked(target)
            try:
                obstacle = await hold.find_obstacle(answer, booked, goes_first=True)
            except (TooManyChecks, CheckTimedOut):
                continue
            if hold.lacks_slot and not (obstacle and (booked or cause in _NO_ROOM)):
                return obstacle
            obstacles[answer.cluster] = obstacle
        return hold.reason(obstacles)
