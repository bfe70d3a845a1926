"""The loop that admits queued jobs. It sleeps until something happens."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime

import structlog

from orchestrator.errors import Conflict, Reason, Unavailable
from orchestrator.plan import Attempt
from orchestrator.records import JobRecord, now
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.admission import Admission, Planned
from orchestrator.scheduler.context import Context, reason_of
from orchestrator.scheduler.holding import Holding
from orchestrator.scheduler.housekeeping import Housekeeping
from orchestrator.scheduler.runner import Runner
from orchestrator.status import State
from orchestrator.store import signals
from orchestrator.store.writer import Deposed
from orchestrator.timing import all_of, backoff, cancel_all, wait_for

LOOK_AHEAD = 200  # Of each queue, how many jobs may pass those that wait ahead of them.
# With so many launches waiting their turn at the backend, more would only hold memory, and make
# an urgent job wait behind them.
_LAUNCH_BACKLOG = 200
_CLEAN_UP_SECONDS = 10

log = structlog.get_logger()


class Scheduler:
    def __init__(self, context: Context) -> None:
        self._context, self._config, self._store = context, context.config, context.store
        self._admission = Admission(context.config, context.advisor)
        self._holding = Holding(context)
        self._housekeeping = Housekeeping(context)
        self._wake = asyncio.Event()
        self._planned: dict[str, Planned] = {}
        self._runners: dict[asyncio.Task[None], Runner] = {}
        self._live: set[str] = set()
        self._starting: set[str] = set()
        self._launching: set[str] = set()

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls, context: Context) -> AsyncIterator[Scheduler]:
        """Jobs outlive the block, and the next scheduler adopts them."""
        scheduler = cls(context)
        async with contextlib.aclosing(scheduler):
            await scheduler._adopt()
            scheduler._housekeeping.start()
            loop = asyncio.create_task(scheduler._run())
            try:
                with context.metrics.leader.track_inprogress():
                    yield scheduler
            finally:
                await cancel_all(loop)

    async def aclose(self) -> None:
        await self._housekeeping.aclose()
        await self._holding.aclose()
        if ending := [task for task, runner in self._runners.items() if runner.is_cleaning_up]:
            await asyncio.wait(ending, timeout=_CLEAN_UP_SECONDS)
        await cancel_all(*self._runners)

    async def _adopt(self) -> None:
        """Give a runner to each open attempt that lacks one."""
        followed = {runner.key for runner in self._runners.values()}
        backend, jobs = self._context.backend.name, await self._store.open_jobs()
        jobs = [job for job in jobs if (job.id, job.attempt.number) not in followed]
        for job in jobs:
            if job.state.is_live and job.attempt.backend != backend:
                raise Conflict(
                    f"The job {job.id} is live on the `{job.attempt.backend}` backend.",
                    remedy="Serve with that backend until its jobs end, or use another database.",
                )
        jobs = [job for job in jobs if job.attempt.backend == backend]
        jobs.sort(key=lambda job: job.attempt.created_at)  # Reservations go by order of launch.
        async for job, planned in self._plan(jobs, lifecycle.this_attempt):
            self._start_runner(job, planned)

    async def _run(self) -> None:
        self._context.advisor.view.on_change = self._look_again
        delays, is_in_doubt = backoff(longest=2), False
        with self._store.signals.calling(self._wake.set, signals.QUEUE):
            while True:
                self._wake.clear()
                began = time.monotonic()
                try:
                    if is_in_doubt:  # A launch may have committed, though its answer was lost.
                        await self._adopt()
                    due, is_in_doubt = await self._cycle(), False
                except Deposed:
                    return
                except Exception as error:
                    is_in_doubt = True
                    is_outage = isinstance(error, Unavailable)
                    log.error("cannot admit jobs", cause=str(error), exc_info=not is_outage)
                    await asyncio.sleep(next(delays))
                    continue
                delays = backoff(longest=2)
                if self._holding:  # A busy cluster changes all the time: leave room for other work.
                    await asyncio.sleep(time.monotonic() - began)
                await wait_for(self._wake, (due - now()).total_seconds() if due else None)

    async def _cycle(self) -> datetime | None:
        """Admit what can be admitted, and return when to look again if nothing else happens."""
        moment = now()
        if (room := self._room()) <= 0:
            return None
        due = await self._head_of_the_line(room if self._admission.is_plain else LOOK_AHEAD, moment)
        self._holding.keep_only(set(due))
        if not due:
            return await self._store.next_retry(moment)
        try:
            decisions = await self._admission.decide(list(due.values()), room, moment)
        except Unavailable as outage:
            await all_of(self._say(each, outage.reason) for each in due.values())
            self._holding.keep_only(set())
            raise
        launches = [each for each in decisions if each.action == "launch"]
        await all_of(self._launch(due[each.id], each.driver_node) for each in launches)
        held = (each for each in decisions if each.action != "launch")
        times = await all_of(self._holding.hold(due[each.id], each) for each in held)
        if launches:
            return moment  # More may be behind them.
        return min(filter(None, [*times, await self._store.next_retry(moment)]), default=None)

    async def _head_of_the_line(self, length: int, moment: datetime) -> dict[str, Planned]:
        records: list[JobRecord] = []
        for queue in await self._store.waiting_queues():
            records += await self._store.in_line(queue, min(length, LOOK_AHEAD), moment)
        known, self._planned = self._planned, {}
        for record in records:
            attempt = lifecycle.next_attempt(record)
            if (planned := known.get(record.id)) and planned.plan.attempt == attempt:
                self._planned[record.id] = planned
        new = [record for record in records if record.id not in self._planned]
        async for record, outcome in self._plan(new, lifecycle.next_attempt):
            if isinstance(outcome, Planned):
                self._planned[record.id] = outcome
            else:  # Whatever is wrong with this job must not hold up the others.
                change = functools.partial(lifecycle.reject, reason=outcome, now=now())
                await self._context.update(record.id, change)
        return self._planned

    async def _plan(
        self, records: Sequence[JobRecord], attempt_of: Callable[[JobRecord], Attempt]
    ) -> AsyncIterator[tuple[JobRecord, Planned | Reason]]:
        for start in range(0, len(records), 32):  # Reading the specs lets other tasks run.
            specs = await self._store.specs(batch := records[start : start + 32])
            for record in batch:
                outcome: Planned | Reason
                try:
                    outcome = Planned.of(
                        self._context.config, record, specs[record.number], attempt_of(record)
                    )
                except Exception as error:
                    outcome = reason_of(error)
                yield record, outcome

    async def _launch(self, planned: Planned, driver_node: str | None) -> None:
        planned = planned.preferring(self._context.config, driver_node) if driver_node else planned
        backend = self._context.backend.name
        job = await self._context.update(
            planned.record.id, lambda job: lifecycle.begin(job, planned.plan, backend, now())
        )
        if job.state is State.STARTING:
            self._start_runner(job, planned)

    async def _say(self, planned: Planned, reason: Reason) -> None:
        attempt = planned.plan.attempt
        await self._context.update(attempt.job_id, lambda job: lifecycle.hold(job, reason, attempt))

    def _start_runner(self, job: JobRecord, planned: Planned | Reason) -> None:
        if job.state.is_live and isinstance(planned, Planned):
            self._admission.launched(planned)
        self._note(job)
        runner = Runner(self._context, job, planned, self._note)
        task = asyncio.create_task(runner.run(), name=job.id)
        self._runners[task] = runner
        task.add_done_callback(self._runners.pop)

    def _room(self) -> int:
        if len(self._launching) >= _LAUNCH_BACKLOG:
            return 0
        room = self._config.max_starting - len(self._starting)
        most = self._config.max_running or self._context.backend.max_running
        return min(room, most - len(self._live)) if most else room

    def _note(self, job: JobRecord) -> None:
        was_full = self._room() <= 0
        is_starting = job.state is State.STARTING
        is_launching = is_starting and not (job.attempt.launched_at or job.reason)
        (self._starting.add if is_starting else self._starting.discard)(job.id)
        (self._launching.add if is_launching else self._launching.discard)(job.id)
        if job.state.is_live:
            self._live.add(job.id)
        elif job.id in self._live:
            self._live.remove(job.id)
            self._admission.ended(job.id)
            self._look_again()
        if was_full and self._room() > 0:
            self._wake.set()

    def _look_again(self) -> None:
        if self._planned:  # Some are held, or are being decided on what was true a moment ago.
            self._wake.set()
