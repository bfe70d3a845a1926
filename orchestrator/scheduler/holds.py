"""Looks after the jobs that admission holds: has their reasons written, and ends hopeless waits.

A cycle of admission waits only a moment for the simulator. An answer that takes longer is used by
a later cycle, if that still holds the job for the same cause.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from orchestrator.clusters.check_pool import CheckTimedOut, TooManyChecks
from orchestrator.errors import Reason
from orchestrator.platform import Platform
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.hold_reasons import Hold, HoldReasons
from orchestrator.scheduler.planning import PlannedJob
from simulator import Verdict
from simulator.admission.choice import CLOSED
from simulator.admission.jobs import Choice
from simulator.admission.member import DRAINED
from simulator.rules.deadlines import Timeouts
from simulator.rules.holds import hold_limits
from simulator.rules.lines import LINE_DEPTH

T = TypeVar("T")

_ANSWER_SECONDS = 0.02
_LOOK_AGAIN = timedelta(seconds=0.25)
# In a backlog these causes take turns, and each change is an event, so they change at a set pace.
_ALTERNATING_CAUSES = {Verdict.WAIT, "reserved", "behind"}


class _NoAnswerYet(Exception):
    pass


class HeldJobs:
    def __init__(self, context: LeaderContext, reasons: HoldReasons) -> None:
        self._context, self._reasons = context, reasons
        self._refused_since: dict[str, datetime] = {}  # By line.
        self._asked: dict[str, dict[str, asyncio.Task[Any]]] = {}  # By job, and then by question.

    def __bool__(self) -> bool:
        return bool(self._reasons.holds)

    async def write_reasons(self) -> None:
        """Give each held job its reason and keep that true, until cancelled."""
        try:
            await self._reasons.run()
        finally:
            for job_id in list(self._asked):
                self._drop_questions(job_id)

    def keep_only(self, jobs: Mapping[str, PlannedJob]) -> None:
        self._reasons.keep_only(jobs)
        for job_id in self._asked.keys() - jobs.keys():
            self._drop_questions(job_id)
        for line in self._refused_since.keys() - {job.line for job in jobs.values()}:
            del self._refused_since[line]

    async def hold(
        self, platform: Platform, planned: PlannedJob, decision: Choice, place: int | None
    ) -> datetime | None:
        """Act on a decision not to launch a job. With a `place`, it is set aside in its line.

        Return when to look at the job again, even if nothing changes.
        """
        now = self._context.clock.now()
        hold = Hold(platform, planned, decision, now, self._context.closed.drained)
        if place is not None and place >= LINE_DEPTH:  # Admission won't see it for a while.
            self._reasons.forget(decision.id)
            await self._context.update_job(
                decision.id, lambda job: hold.in_line(hold.applied(job, hold.reason()))
            )
            return None
        hold = self._record(hold)
        if planned.record.waits_for != ("" if place is None else planned.line):
            move = lifecycle.leave_line if place is None else hold.in_line
            await self._context.update_job(decision.id, move)
        try:
            return await self._end_if_due(hold, now)
        except (_NoAnswerYet, TooManyChecks):
            return now + _LOOK_AGAIN

    async def _end_if_due(self, hold: Hold, now: datetime) -> datetime | None:
        """Move the job off spot nodes, or fail it, if it is time. Else return when it will be."""
        planned, decision = hold.planned, hold.decision
        config = hold.platform.config
        limits = hold_limits(
            decision,
            Timeouts(config.start_timeout, config.spot_fallback_after),
            on_spot=bool(planned.spot_targets),
            queued_at=planned.queued_at.timestamp(),
            held_at=self._held_since(hold).timestamp(),
            has_left_spot=bool(planned.record.spot_tried),
        )
        falls_back_at, fails_at = limits.falls_back_at, limits.fails_at
        if falls_back_at is not None:
            if falls_back_at > now.timestamp():
                return datetime.fromtimestamp(falls_back_at, UTC)
            if await self._answer(decision.id, "on demand", lambda: _could_run_on_demand(hold)):
                self._reasons.forget(decision.id)
                await self._context.update_job(
                    decision.id, functools.partial(lifecycle.fall_back, config=config)
                )
                return now
        if clusters := _no_better_than_refusal(hold):
            self._reasons.forget(decision.id)
            await self._context.update_job(
                decision.id, lambda job: lifecycle.pass_over(job, clusters, planned.attempt)
            )
            return now
        if fails_at is None or hold.is_spared:
            return None
        if fails_at > now.timestamp():
            return datetime.fromtimestamp(fails_at, UTC)
        reason = hold.reason(await self._answer(decision.id, "why", lambda: _obstacles(hold)))
        await self._context.update_job(decision.id, lambda job: lifecycle.reject(job, reason, now))
        return now

    async def _answer(
        self, job_id: str, question: str, ask: Callable[[], Coroutine[Any, Any, T]]
    ) -> T:
        """Return the answer to a question, now or from an earlier cycle, or raise _NoAnswerYet."""
        asked = self._asked.setdefault(job_id, {})
        if (task := asked.get(question)) is None:
            task = asked[question] = asyncio.create_task(ask())
            await asyncio.wait([task], timeout=_ANSWER_SECONDS)
        if not task.done() or asked.pop(question, None) is None:
            raise _NoAnswerYet
        answer: T = task.result()
        return answer

    def _drop_questions(self, job_id: str) -> None:
        asked = self._asked.pop(job_id, {})
        while asked:
            _, task = asked.popitem()
            if not task.cancel():
                task.exception()  # Or asyncio would log a refusal as never retrieved.

    def wait_for_slots(self) -> None:
        """Keep the reasons true while admission may launch nothing, and so decides nothing."""
        for hold in list(self._reasons.holds.values()):
            self._reasons.refresh_later(hold if hold.lacks_slot else replace(hold, lacks_slot=True))

    def _held_since(self, hold: Hold) -> datetime:
        """Return when a job was first held so, or for a refusal when its line was."""
        line = hold.planned.line
        if hold.decision.action != "refuse":
            self._refused_since.pop(line, None)
            return hold.since
        return max(self._refused_since.setdefault(line, hold.since), hold.planned.queued_at)

    def _record(self, new: Hold) -> Hold:
        old = self._reasons.holds.get(new.decision.id)
        if old is None or not _is_same_wait(old, new):
            self._drop_questions(new.decision.id)
            self._reasons.write_soon(new)
            return new
        hold = replace(new, since=old.since)
        self._reasons.refresh_later(hold)
        return hold


def _no_better_than_refusal(hold: Hold) -> list[str]:
    """Return the clusters that a job has left to try after a refusal, if none would launch it.

    It then goes back to the one that refused it, whose reason says more.
    """
    refused_by = hold.planned.record.refused_by
    untried = [it for it in hold.answers if it.cluster not in refused_by] if refused_by else []
    is_hopeless = all(it.cause in (Verdict.NEVER, DRAINED) for it in untried)
    return [it.cluster for it in untried] if is_hopeless else []


async def _could_run_on_demand(hold: Hold) -> bool:
    """Tell whether any cluster that is open could ever run the job off spot nodes."""
    planned = hold.planned
    for target in planned.forms:
        is_open = not target.why_closed(hold.drains)
        if is_open and await target.placement.could_run_on_demand(planned.job, planned.attempt):
            return True
    return False


async def _obstacles(hold: Hold) -> dict[str, Reason | None]:
    obstacles = {}
    for answer in hold.answers:
        with contextlib.suppress(CheckTimedOut):
            obstacles[answer.cluster] = await hold.find_obstacle(answer)
    return obstacles


def _is_same_wait(old: Hold, new: Hold) -> bool:
    before, now = old.decision, new.decision
    is_alike = before.cause == now.cause or {before.cause, now.cause} <= _ALTERNATING_CAUSES
    is_same_attempt = old.planned.attempt == new.planned.attempt
    is_alike &= _closed_in(old) == _closed_in(new)
    return is_alike and is_same_attempt and before.action == now.action


def _closed_in(hold: Hold) -> list[tuple[str, str]]:
    return [(it.cluster, it.cause) for it in hold.answers if it.cause in CLOSED]
