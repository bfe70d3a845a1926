"""Looks after the jobs that admission holds: says why they wait, and ends waits that lead nowhere.

Finding a remedy can take seconds on a large cluster, so reasons are written by a task of their own,
one job at a time, and admission never waits for it. A reason is dropped if its job has moved on.
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import structlog

from orchestrator.errors import Reason
from orchestrator.platform import Platform
from orchestrator.scheduler import lifecycle, reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.planning import PlannedJob
from simulator import Verdict
from simulator.admission import Decision
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import hold_limits

_REMEDIES = {
    "queue_limit": "It starts once others in its queue end. The config's `limits` set how many.",
}
_USUAL_REMEDY = "It starts by itself once there is room. A higher `priority` moves it up."
_LIMIT_TOO_LOW = "Raise the queue's `limits`, or cancel the job and submit a smaller one."
# In a backlog these causes take turns, and each change is an event, so a reason stands a while.
_ALTERNATING_CAUSES = {Verdict.WAIT, "reserved", "behind"}
_SHORTEST_STAND = timedelta(seconds=30)
_BACKOFF_WHEN_IN_THE_WAY = timedelta(minutes=5)
log = structlog.get_logger()


@dataclass(frozen=True)
class _Hold:
    platform: Platform
    planned: PlannedJob
    decision: Decision
    since: datetime
    is_in_the_way: bool = False  # It is spared, and keeps other jobs out of admission's window.

    @property
    def is_spared(self) -> bool:
        """Tell whether the job would fail, but that another config accepted it."""
        is_edited = self.planned.record.config_digest != self.platform.config_digest
        return is_edited and self.decision.action == "refuse"

    def is_outdated_by(self, new: _Hold) -> bool:
        old_cause, new_cause = self.decision.cause, new.decision.cause
        is_recent = new.since < self.since + _SHORTEST_STAND
        if is_recent and {old_cause, new_cause} <= _ALTERNATING_CAUSES:
            return False
        return (old_cause, self.decision.action) != (new_cause, new.decision.action)


class HeldJobs:
    def __init__(self, context: LeaderContext) -> None:
        self._context = context
        self._holds: dict[str, _Hold] = {}
        self._unexplained: dict[str, None] = {}  # Job ids, oldest first.
        self._has_unexplained = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._holds)

    def keep_only(self, job_ids: Collection[str]) -> None:
        self._holds = {job_id: hold for job_id, hold in self._holds.items() if job_id in job_ids}

    async def hold(
        self, platform: Platform, planned: PlannedJob, decision: Decision, *, is_window_full: bool
    ) -> datetime | None:
        """Act on a decision not to launch a job.

        Return when to look at the job again, even if nothing changes.
        """
        config, now = platform.config, self._context.clock.now()
        hold = self._record(_Hold(platform, planned, decision, now))
        limits = hold_limits(
            decision,
            Timeouts(config.start_timeout, config.spot_fallback_after),
            on_spot=planned.plan.on_spot,
            queued_at=planned.queued_at.timestamp(),
            held_at=hold.since.timestamp(),
        )
        falls_back_at, fails_at = limits.falls_back_at, limits.fails_at
        if falls_back_at is not None:
            if falls_back_at > now.timestamp():
                return datetime.fromtimestamp(falls_back_at, UTC)
            if await platform.placement.could_run_on_demand(planned.job):
                self._unexplained.pop(decision.id, None)
                await self._context.update_job(
                    decision.id, functools.partial(lifecycle.fall_back, config=config)
                )
                return now
        if hold.is_spared and is_window_full and not hold.is_in_the_way:
            self._explain_later(replace(hold, is_in_the_way=True))
        if fails_at is None or hold.is_spared:
            return None
        if fails_at > now.timestamp():
            return datetime.fromtimestamp(fails_at, UTC)
        reason = await _reason(hold)
        await self._context.update_job(decision.id, lambda job: lifecycle.reject(job, reason, now))
        return now

    async def write_reasons(self) -> None:
        """Give each newly held job its reason, until cancelled."""
        while await self._has_unexplained.wait():
            self._has_unexplained.clear()
            while self._unexplained:
                del self._unexplained[job_id := next(iter(self._unexplained))]
                if hold := self._holds.get(job_id):
                    await self._write_reason(hold)

    def _record(self, new: _Hold) -> _Hold:
        job_id = new.decision.id
        if job_id not in self._holds or self._holds[job_id].is_outdated_by(new):
            self._explain_later(new)
        return self._holds[job_id]

    def _explain_later(self, hold: _Hold) -> None:
        self._holds[hold.decision.id], self._unexplained[hold.decision.id] = hold, None
        self._has_unexplained.set()

    async def _write_reason(self, hold: _Hold) -> None:
        job_id, attempt = hold.decision.id, hold.planned.plan.attempt
        changes: dict[str, object] = {
            "held_by_config": hold.platform.config_digest if hold.is_spared else None
        }
        if hold.is_in_the_way:
            changes["not_before"] = self._context.clock.now() + _BACKOFF_WHEN_IN_THE_WAY
        try:
            reason = await _reason(hold)
            await self._context.update_job(
                job_id, lambda job: lifecycle.hold(job, reason, attempt, **changes)
            )
        except Exception:
            log.exception("cannot say why a job waits", job=job_id)
            self._holds.pop(job_id, None)  # So that the next cycle tries again.


async def _reason(hold: _Hold) -> Reason:
    decision, planned = hold.decision, hold.planned
    reason = Reason(decision.cause, decision.detail, _REMEDIES.get(decision.cause, _USUAL_REMEDY))
    if decision.cause in (Verdict.WAIT, Verdict.NEVER):
        reason = await hold.platform.placement.why_waiting(planned.job, planned.plan) or reason
    elif decision.action == "refuse":
        reason = replace(reason, remedy=_LIMIT_TOO_LOW)
    return reasons.spared(planned.record, reason) if hold.is_spared else reason
