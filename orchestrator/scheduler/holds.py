"""Looks after the jobs that admission holds: has their reasons written, and ends hopeless waits."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

from orchestrator.platform import Platform
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.hold_reasons import Hold, HoldReasons
from orchestrator.scheduler.planning import PlannedJob
from simulator import Verdict
from simulator.admission import Decision
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import hold_limits

# In a backlog these causes take turns, and each change is an event, so they change at a set pace.
_ALTERNATING_CAUSES = {Verdict.WAIT, "reserved", "behind"}


class HeldJobs:
    def __init__(self, context: LeaderContext, reasons: HoldReasons) -> None:
        self._context, self._reasons = context, reasons

    def __bool__(self) -> bool:
        return bool(self._reasons.holds)

    async def write_reasons(self) -> None:
        """Give each held job its reason and keep that true, until cancelled."""
        await self._reasons.run()

    def keep_only(self, job_ids: Collection[str]) -> None:
        self._reasons.keep_only(job_ids)

    async def hold(
        self, platform: Platform, planned: PlannedJob, decision: Decision, *, is_window_full: bool
    ) -> datetime | None:
        """Act on a decision not to launch a job.

        Return when to look at the job again, even if nothing changes.
        """
        config, now = platform.config, self._context.clock.now()
        hold = self._record(Hold(platform, planned, decision, now))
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
                self._reasons.forget(decision.id)
                await self._context.update_job(
                    decision.id, functools.partial(lifecycle.fall_back, config=config)
                )
                return now
        if hold.is_spared and is_window_full and not hold.is_in_the_way:
            self._reasons.write_soon(replace(hold, is_in_the_way=True))
        if fails_at is None or hold.is_spared:
            return None
        if fails_at > now.timestamp():
            return datetime.fromtimestamp(fails_at, UTC)
        reason = hold.reason(await platform.placement.why_waiting(planned.job, planned.plan))
        await self._context.update_job(decision.id, lambda job: lifecycle.reject(job, reason, now))
        return now

    def wait_for_slots(self) -> None:
        """Keep the reasons true while admission may launch nothing, and so decides nothing."""
        for hold in list(self._reasons.holds.values()):
            self._reasons.refresh_later(hold if hold.lacks_slot else replace(hold, lacks_slot=True))

    def _record(self, new: Hold) -> Hold:
        old = self._reasons.holds.get(new.decision.id)
        if old is None or not _is_same_wait(old, new):
            self._reasons.write_soon(new)
            return new
        hold = replace(new, since=old.since, is_in_the_way=old.is_in_the_way)
        self._reasons.refresh_later(hold)
        return hold


def _is_same_wait(old: Hold, new: Hold) -> bool:
    before, now = old.decision, new.decision
    is_alike = before.cause == now.cause or {before.cause, now.cause} <= _ALTERNATING_CAUSES
    is_same_attempt = old.planned.plan.attempt == new.planned.plan.attempt
    return is_alike and is_same_attempt and before.action == now.action
