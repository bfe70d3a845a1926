"""Looks after jobs that admission holds back: says why, and doesn't let them wait for nothing."""

from __future__ import annotations

import asyncio
import functools
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from orchestrator.errors import Reason
from orchestrator.records import now
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.admission import Planned
from orchestrator.scheduler.context import Context
from orchestrator.timing import cancel_all
from simulator import Verdict
from simulator.admission import Decision

_REMEDIES = {
    "queue_limit": "It starts once others in its queue end. The config's `limits` set how many.",
}
_NO_ROOM = {Verdict.WAIT, "reserved", "behind"}
_SETTLING = timedelta(seconds=30)
_WAIT = "It starts by itself once there is room. A higher `priority` moves it up."

log = structlog.get_logger()


@dataclass(frozen=True)
class _Hold:
    cause: str
    since: datetime

    def is_outdated(self, cause: str, moment: datetime) -> bool:
        """In a backlog, the causes of having no room take turns, and each change is an event."""
        is_settling = {cause, self.cause} <= _NO_ROOM and moment - self.since < _SETTLING
        return cause != self.cause and not is_settling


class Holding:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._holds: dict[str, _Hold] = {}
        self._unexplained: dict[str, tuple[Planned, Decision]] = {}
        self._explainer: asyncio.Task[None] | None = None

    def __bool__(self) -> bool:
        return bool(self._holds)

    async def aclose(self) -> None:
        if self._explainer:
            await cancel_all(self._explainer)

    def keep_only(self, ids: set[str]) -> None:
        self._holds = {job_id: hold for job_id, hold in self._holds.items() if job_id in ids}

    async def hold(self, planned: Planned, decision: Decision) -> datetime | None:
        """Return when the job should be looked at again, even if nothing changes."""
        config, job_id, moment = self._context.config, decision.id, now()
        if (hold := self._holds.get(job_id)) is None or hold.is_outdated(decision.cause, moment):
            hold = self._holds[job_id] = _Hold(decision.cause, moment)
            self._explain_soon(planned, decision)
        lacks_nodes = decision.cause in (Verdict.WAIT, Verdict.NEVER)
        if planned.plan.on_spot and (lacks_nodes or decision.cause == "reserved"):
            due = planned.waiting_since + timedelta(seconds=config.spot_fallback_after)
            if due > moment:
                return due
            if await self._context.advisor.could_run_on_demand(planned.job):
                self._unexplained.pop(job_id, None)
                await self._context.update(job_id, lambda job: lifecycle.fall_back(job, config))
                return moment
        if decision.action != "refuse":
            return None
        # A node may be on its way back, so a job that could run when it came is given time.
        due = hold.since + timedelta(seconds=config.start_timeout if lacks_nodes else 0)
        if due > moment:
            return due
        reason = await self._reason(planned, decision)
        await self._context.update(job_id, lambda job: lifecycle.reject(job, reason, now()))
        return moment

    def _explain_soon(self, planned: Planned, decision: Decision) -> None:
        """Finding a remedy can take seconds on a large cluster, and admission mustn't wait."""
        self._unexplained[decision.id] = planned, decision
        if self._explainer is None or self._explainer.done():
            self._explainer = asyncio.create_task(self._explain())

    async def _explain(self) -> None:
        while self._unexplained:
            planned, decision = self._unexplained.pop(next(iter(self._unexplained)))
            if decision.id not in self._holds:
                continue
            try:
                reason = await self._reason(planned, decision)
                change = functools.partial(
                    lifecycle.hold, reason=reason, attempt=planned.plan.attempt
                )
                await self._context.update(decision.id, change)
            except Exception:
                log.exception("cannot say why a job waits", job=decision.id)
                self._holds.pop(decision.id, None)  # So that the next cycle tries again.

    async def _reason(self, planned: Planned, decision: Decision) -> Reason:
        plain = Reason(decision.cause, decision.detail, _REMEDIES.get(decision.cause, _WAIT))
        if decision.cause not in (Verdict.WAIT, Verdict.NEVER):
            return plain
        return await self._context.advisor.why_waiting(planned.job, planned.plan) or plain
