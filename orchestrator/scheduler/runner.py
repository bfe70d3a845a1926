"""Sees one attempt through. It starts from what is stored, so it adopts as readily as launches."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from orchestrator.access.redaction import Redactor
from orchestrator.backends.base import Run
from orchestrator.diagnosis.pod_causes import UNSCHEDULABLE
from orchestrator.errors import BerthError, Reason, Unavailable
from orchestrator.plan import Plan
from orchestrator.records import JobRecord, Observation, now
from orchestrator.scheduler import lifecycle, retries
from orchestrator.scheduler.admission import Planned
from orchestrator.scheduler.context import Context, reason_of
from orchestrator.scheduler.log_pump import LogPump
from orchestrator.status import State
from orchestrator.store import signals
from orchestrator.store.writer import Deposed, Transition
from orchestrator.timing import backoff, wait_for
from simulator.rules.retries import Blame

log = structlog.get_logger()


class Runner:
    def __init__(
        self,
        context: Context,
        job: JobRecord,
        planned: Planned | Reason,
        report: Callable[[JobRecord], None],
    ) -> None:
        """`planned` is a reason if the config has changed so that the job can't be planned."""
        self._context, self._job, self._report = context, job, report
        self._planned: Planned | Reason | None = planned
        self._source = (
            (planned.spec, planned.plan.attempt) if isinstance(planned, Planned) else None
        )
        self._explained: tuple[Reason | None, Reason | None] = None, None
        self._redactor = (
            Redactor.for_plan(planned.plan, os.environ)
            if isinstance(planned, Planned)
            else Redactor()
        )
        self._number = job.attempt.number
        self.key = job.id, self._number
        self._wake = asyncio.Event()
        self._may_be_cancelled = False
        self.is_cleaning_up = False

    async def run(self) -> None:
        """Return when the attempt is gone. An outage only delays that."""
        context, job = self._context, self._job
        with context.store.signals.calling(self._on_cancel, signals.cancel_requested(job.id)):
            async with context.backend.attach(job.id, job.attempt, self._wake.set) as run:
                pump = LogPump(context, job, run, self._redactor, self._wake.set)
                async with contextlib.aclosing(pump):
                    await self._persevere(run, pump)

    async def _persevere(self, run: Run, pump: LogPump) -> None:
        for tries, delay in enumerate(backoff(longest=5)):
            try:
                if tries:
                    self._adopt(await self._context.store.get(self._job.id))
                await self._see_through(run, pump)
                return
            except Deposed:
                return
            except BerthError as error:
                log.warning("will try again", job=self._job.id, cause=error.message)
                await self._try_to(self._stalling(error.reason))
            except Exception as error:
                log.exception("cannot follow the job", job=self._job.id)
                await self._try_to(self._failing(reason_of(error)))
            await asyncio.sleep(delay)

    async def _see_through(self, run: Run, pump: LogPump) -> None:
        if not self._is_mine(self._job) or not self._job.is_open:
            return
        if not self._job.attempt.state.is_final:
            await self._launch(run)
            await self._follow(run, pump)
        if not self._job.state.is_final:
            await run.stop()
            await pump.drain()
        await self._close(run)

    async def _launch(self, run: Run) -> None:
        await self._apply(lambda job: lifecycle.obey_cancel(job, now()))
        self._may_be_cancelled = True  # One may have come before this runner was listening.
        if self._job.attempt.launched_at or self._job.attempt.state.is_final:
            return
        if isinstance(planned := self._plan(), Reason):
            await self._apply(self._failing(planned))
            return
        try:
            await run.launch(planned.plan, self._context.lease.check)
        except Unavailable:
            raise
        except BerthError as error:  # A quota may free up, or a file appear, so `retries` apply.
            await self._apply(self._failing(error.reason, Blame.JOB))

    async def _follow(self, run: Run, pump: LogPump) -> None:
        while not self._job.attempt.state.is_final:
            self._wake.clear()
            seen = await run.observe(pump.digest, self._launched_plan)
            if seen.state is State.RUNNING:
                pump.start()
            elif seen.state.is_final and seen.exit_code is not None:
                await pump.drain()  # The cause may be in its last lines.
                seen = await run.observe(pump.digest, self._launched_plan)
            await self._apply(self._observing(await self._explain(seen)))
            if self._source:
                self._planned = None  # It is seldom needed again, and thousands may be live.
            if not self._job.attempt.state.is_final:
                deadline = lifecycle.next_deadline(self._job, self._context.config)
                await wait_for(self._wake, _seconds_until(deadline))

    async def _close(self, run: Run) -> None:
        attempt = self._job.attempt
        if not self._job.state.is_final and retries.is_due(self._job):
            await run.remove()  # The next attempt may start only once this driver is gone.
            await self._apply(lambda job: lifecycle.settle(self._removed(job), now()))
            return
        self.is_cleaning_up = not attempt.cleanup_after
        await self._apply(lambda job: lifecycle.settle(job, now()))
        due = (attempt.finished_at or now()) + timedelta(seconds=attempt.cleanup_after)
        await asyncio.sleep(_seconds_until(due) or 0)
        await run.remove()
        await self._apply(self._removed)

    async def _explain(self, seen: Observation) -> Observation:
        """kube-scheduler doesn't even name the taint. The simulator does, and gives a remedy."""
        if not ((stall := seen.reason) and stall.code == UNSCHEDULABLE):
            return seen
        if self._explained[0] != stall and isinstance(planned := self._plan(), Planned):
            why = await self._context.advisor.why_unschedulable(planned.job, planned.plan)
            full = why and Reason(stall.code, f"{stall.message}\n{why.message}", why.remedy)
            self._explained = stall, full
        return replace(seen, reason=self._explained[1] or stall)

    def _plan(self) -> Planned | Reason:
        if self._planned:
            return self._planned
        assert self._source
        return Planned.of(self._context.config, self._job, *self._source)

    def _launched_plan(self) -> Plan | None:
        plan = planned.plan if isinstance(planned := self._plan(), Planned) else None
        return plan if plan and plan.digest == self._job.attempt.plan_digest else None

    def _observing(self, seen: Observation) -> Transition:
        seen = replace(seen, reason=seen.reason and self._redactor.reason(seen.reason))
        return lambda job: self._enforce(lifecycle.observe(job, seen, now()))

    def _failing(self, reason: Reason, blame: Blame = Blame.PLATFORM) -> Transition:
        reason = self._redactor.reason(reason)
        return lambda job: lifecycle.conclude(job, State.FAILED, reason, blame, now())

    def _stalling(self, reason: Reason) -> Transition:
        def change(job: JobRecord) -> JobRecord:
            job = lifecycle.stall(job, reason)
            return job if job.attempt.launched_at else self._enforce(job)  # Else it may be well.

        return change

    def _enforce(self, job: JobRecord) -> JobRecord:
        return lifecycle.enforce(job, self._context.config, now())

    def _removed(self, job: JobRecord) -> JobRecord:
        return lifecycle.mark_removed(job, self._number)

    def _on_cancel(self) -> None:
        self._may_be_cancelled = True
        self._wake.set()

    async def _apply(self, change: Transition) -> None:
        """Only a cancel changes a live job from elsewhere, so most no-ops need no round trip."""
        if self._may_be_cancelled or change(self._job) is not self._job:
            self._may_be_cancelled = False  # If this fails, the job is read afresh.
            self._adopt(
                await self._context.update(
                    self._job.id, lambda job: change(job) if self._is_mine(job) else job
                )
            )

    def _adopt(self, job: JobRecord) -> None:
        self._job = job
        if self._is_mine(job):
            self._report(job)

    def _is_mine(self, job: JobRecord) -> bool:
        return job.attempt.number == self._number

    async def _try_to(self, change: Transition) -> None:
        with contextlib.suppress(BerthError):
            await self._apply(change)


def _seconds_until(moment: datetime | None) -> float | None:
    return None if moment is None else max(0.0, (moment - now()).total_seconds())
