"""The loop that admits queued jobs. It sleeps until something happens."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog

from orchestrator.backends.base import Backend
from orchestrator.errors import BerthError, Conflict, Unavailable
from orchestrator.plan import Plan
from orchestrator.records import JobRecord, now
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.runner import Context, Runner, internal_error, plan_of
from orchestrator.spec import Config
from orchestrator.status import State
from orchestrator.store import Store, signals
from orchestrator.timing import backoff, cancel_all, wait_for

_PAGE = 64
_CLEAN_UP_SECONDS = 10

log = structlog.get_logger()


class Scheduler:
    def __init__(self, config: Config, store: Store, backend: Backend, epoch: int) -> None:
        self._config, self._store, self._backend = config, store, backend
        self._context = Context(config, store, backend, epoch, self._note)
        self._wake = asyncio.Event()
        self._runners: dict[asyncio.Task[None], Runner] = {}
        self._live: set[str] = set()
        self._starting: set[str] = set()

    @classmethod
    @contextlib.asynccontextmanager
    async def running(
        cls, config: Config, store: Store, backend: Backend
    ) -> AsyncIterator[Scheduler]:
        """Jobs outlive the block, and the next scheduler adopts them."""
        scheduler = cls(config, store, backend, await store.lead())
        await scheduler._adopt()
        loop = asyncio.create_task(scheduler._run())
        try:
            yield scheduler
        finally:
            await cancel_all(loop)
            await scheduler._let_go()

    async def _adopt(self) -> None:
        jobs = await self._store.open_jobs()
        for job in jobs:
            if job.state.is_live and job.attempt.backend != self._backend.name:
                raise Conflict(
                    f"The job {job.id} is live on the `{job.attempt.backend}` backend.",
                    remedy="Serve with that backend until its jobs end, or use another database.",
                )
        for job in jobs:
            if job.attempt.backend == self._backend.name:
                self._start_runner(job, None)

    async def _let_go(self) -> None:
        if ending := [task for task, runner in self._runners.items() if runner.is_cleaning_up]:
            await asyncio.wait(ending, timeout=_CLEAN_UP_SECONDS)
        await cancel_all(*self._runners)

    async def _run(self) -> None:
        delays = backoff()
        with self._store.signals.calling(self._wake.set, signals.QUEUE):
            while True:
                self._wake.clear()
                try:
                    pause = await self._admit_what_fits()
                    delays = backoff()
                except Exception as error:
                    log.error("cannot admit jobs", exc_info=not isinstance(error, Unavailable))
                    await asyncio.sleep(next(delays))
                else:
                    await wait_for(self._wake, pause)

    async def _admit_what_fits(self) -> float | None:
        """Return how long it is until a job's backoff ends."""
        moment = now()
        while self._room() > 0:
            lines = [
                await self._store.in_line(queue, min(self._room(), _PAGE), moment)
                for queue in await self._store.waiting_queues()
            ]
            due = sorted((job for line in lines for job in line), key=_by_priority)[: self._room()]
            if not due:
                retry = await self._store.next_retry(moment)
                return (retry - now()).total_seconds() if retry else None
            specs = await self._store.specs(due)
            admitted = (self._admit(job, specs[job.number]) for job in due)
            for outcome in await asyncio.gather(*admitted, return_exceptions=True):
                if outcome is not None:
                    raise outcome
        return None

    async def _admit(self, job: JobRecord, spec: str) -> None:
        epoch = self._context.epoch
        try:
            plan = plan_of(self._config, job, spec, lifecycle.next_attempt_number(job))
        except Exception as error:  # Whatever is wrong with this job must not hold up the next.
            reason = error.reason if isinstance(error, BerthError) else internal_error(error)
            await self._store.update(
                job.id, lambda job: lifecycle.reject(job, reason, now()), epoch=epoch
            )
            return
        job = await self._store.update(
            job.id, lambda job: lifecycle.begin(job, plan, self._backend.name, now()), epoch=epoch
        )
        if job.state is State.STARTING:
            self._start_runner(job, plan)

    def _room(self) -> int:
        room = self._config.max_starting - len(self._starting)
        most = self._config.max_running or self._backend.max_running
        return min(room, most - len(self._live)) if most else room

    def _start_runner(self, job: JobRecord, plan: Plan | None) -> None:
        self._note(job)
        runner = Runner(self._context, job, plan)
        task = asyncio.create_task(runner.run(), name=job.id)
        self._runners[task] = runner
        task.add_done_callback(self._runners.pop)

    def _note(self, job: JobRecord) -> None:
        was_full = self._room() <= 0
        for members, belongs in (
            (self._live, job.state.is_live),
            (self._starting, job.state is State.STARTING),
        ):
            (members.add if belongs else members.discard)(job.id)
        if was_full and self._room() > 0:
            self._wake.set()


def _by_priority(job: JobRecord) -> tuple[int, int]:
    return -job.priority, job.number
