"""Sees one attempt through. It starts from what is stored, so it adopts as readily as launches."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from orchestrator.backends.base import Backend, Run
from orchestrator.errors import BerthError, Reason, Unavailable
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.records import Blame, JobRecord, Observation, now
from orchestrator.scheduler import lifecycle, retries
from orchestrator.scheduler.log_pump import LogPump
from orchestrator.spec import Config, Job
from orchestrator.status import State
from orchestrator.store import Store, signals
from orchestrator.store.writer import Change, Deposed
from orchestrator.timing import backoff, wait_for

log = structlog.get_logger()


@dataclass(frozen=True)
class Context:
    config: Config
    store: Store
    backend: Backend
    epoch: int
    report: Callable[[JobRecord], None]  # Told of each change that a runner makes.


def plan_of(config: Config, job: JobRecord, spec: str, number: int) -> Plan:
    return make_plan(config, Job.model_validate_json(spec), Attempt(job.id, number, job.on_demand))


def internal_error(error: Exception) -> Reason:
    message = f"Berth failed to handle this job: {type(error).__name__}: {error}"
    return Reason("internal_error", message, "Report this, with the server's log.")


class Runner:
    def __init__(self, context: Context, job: JobRecord, plan: Plan | None = None) -> None:
        self._context, self._job, self._plan = context, job, plan
        self._number = job.attempt.number
        self._wake = asyncio.Event()
        self._cancelled = False
        self.is_cleaning_up = False

    async def run(self) -> None:
        """Return when the attempt is gone. An outage only delays that."""
        store = self._context.store
        with store.signals.calling(self._on_cancel, signals.cancel_requested(self._job.id)):
            for tries, delay in enumerate(backoff()):
                try:
                    if tries or self._plan is None:
                        self._job = await store.get(self._job.id)
                    return await self._see_through()
                except Deposed:
                    raise
                except BerthError as error:
                    log.warning("will try again", job=self._job.id, cause=error.message)
                    await self._try_to(self._stalling(error.reason))
                except Exception as error:
                    log.exception("cannot follow the job", job=self._job.id)
                    await self._try_to(self._failing(internal_error(error)))
                await asyncio.sleep(delay)
        return None

    async def _see_through(self) -> None:
        job, context = self._job, self._context
        if job.attempt.number != self._number or not job.is_open:
            return
        async with context.backend.attach(job.id, job.attempt, self._wake.set) as run:
            pump = LogPump(context.store, context.epoch, job, run, self._wake.set)
            async with contextlib.aclosing(pump):
                if not job.attempt.state.is_final:
                    await self._launch(run)
                    await self._follow(run, pump)
                if not self._job.state.is_final:
                    await run.stop()
                    await pump.drain()
            await self._close(run)

    async def _launch(self, run: Run) -> None:
        try:
            self._plan = self._plan or await self._plan_again()
            # Cancelled or not: what may have been created before a crash is stopped either way.
            await self._apply(self._enforce)
            if not self._job.attempt.launched and not self._job.attempt.state.is_final:
                await run.launch(self._plan)
        except (Unavailable, Deposed):
            raise
        except BerthError as error:
            if not self._job.attempt.launched:
                await self._apply(self._failing(error.reason))

    async def _follow(self, run: Run, pump: LogPump) -> None:
        is_same_plan = self._plan and self._plan.digest == self._job.attempt.plan_digest
        plan = self._plan if is_same_plan else None
        while not self._job.attempt.state.is_final:
            self._wake.clear()
            seen = await run.observe(pump.digest, plan)
            if seen.state is State.RUNNING:
                pump.start()
            elif seen.state.is_final and seen.exit_code is not None:
                await pump.drain()  # The cause may be in its last lines.
                seen = await run.observe(pump.digest, plan)
            await self._apply(self._observing(seen))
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

    async def _plan_again(self) -> Plan:
        spec = (await self._context.store.specs([self._job]))[self._job.number]
        return plan_of(self._context.config, self._job, spec, self._number)

    def _observing(self, seen: Observation) -> Change:
        return lambda job: self._enforce(
            lifecycle.observe(lifecycle.mark_launched(job), seen, now())
        )

    def _failing(self, reason: Reason) -> Change:
        return lambda job: lifecycle.conclude(job, State.FAILED, reason, Blame.PLATFORM, now())

    def _stalling(self, reason: Reason) -> Change:
        return lambda job: self._enforce(lifecycle.stall(job, reason))

    def _enforce(self, job: JobRecord) -> JobRecord:
        return lifecycle.enforce(job, self._context.config, now())

    def _removed(self, job: JobRecord) -> JobRecord:
        return lifecycle.mark_removed(job, self._number)

    def _on_cancel(self) -> None:
        self._cancelled = True
        self._wake.set()

    async def _apply(self, change: Change) -> None:
        """Only a cancel changes a live job from elsewhere, so most no-ops need no round trip."""
        is_stale = self._cancelled and not self._job.cancel_requested
        if is_stale or change(self._job) is not self._job:
            context = self._context
            self._job = await context.store.update(
                self._job.id,
                lambda job: change(job) if job.attempt.number == self._number else job,
                epoch=context.epoch,
            )
            context.report(self._job)

    async def _try_to(self, change: Change) -> None:
        with contextlib.suppress(Unavailable):
            await self._apply(change)


def _seconds_until(moment: datetime | None) -> float | None:
    return None if moment is None else max(0.0, (moment - now()).total_seconds())
