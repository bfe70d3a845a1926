"""The leader's chores: removing what a former leader left in flight, and what is too old."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Coroutine

import structlog

from orchestrator.errors import BerthError, NotFound, Unavailable
from orchestrator.plan.planner import bare_plan
from orchestrator.records import now
from orchestrator.scheduler.context import Context
from orchestrator.timing import backoff, cancel_all

_LONGEST_PAUSE = 3600

log = structlog.get_logger()


class Housekeeping:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._tasks: dict[object, asyncio.Task[None]] = {}

    def start(self) -> None:
        config = self._context.config
        namespaces = {config.namespace}
        for queue in (None, *config.queues):
            with contextlib.suppress(BerthError):
                namespaces.add(bare_plan(config, queue).namespace)
        self._context.backend.report_strays(namespaces, self._on_stray)
        self._spawn("sweep", self._sweep())

    async def aclose(self) -> None:
        self._context.backend.report_strays((), lambda job_id, attempt: None)
        await cancel_all(*self._tasks.values())

    def _on_stray(self, job_id: str, number: int) -> None:
        if (job_id, number) not in self._tasks:
            self._spawn((job_id, number), self._remove(job_id, number))

    async def _remove(self, job_id: str, number: int) -> None:
        """Only what the store calls removed: an unknown job may be another Berth's."""
        for delay in backoff():
            try:
                for attempt in (await self._context.store.get(job_id)).attempts:
                    if attempt.number == number and attempt.removed:
                        log.warning("removing a stray", job=job_id, attempt=number)
                        async with self._context.backend.attach(
                            job_id, attempt, lambda: None
                        ) as run:
                            await run.remove()
                return
            except Unavailable:
                await asyncio.sleep(delay)
            except BerthError as error:
                if not isinstance(error, NotFound):
                    log.warning("cannot remove a stray", job=job_id, cause=error.message)
                return

    async def _sweep(self) -> None:
        keep = self._context.config.retention
        while True:
            with contextlib.suppress(Unavailable):
                await self._context.store.sweep(keep, now())
            await asyncio.sleep(min(_LONGEST_PAUSE, keep.jobs / 2, keep.logs / 2, keep.bundles / 2))

    def _spawn(self, key: object, work: Coroutine[None, None, None]) -> None:
        self._tasks[key] = task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._tasks.pop(key))
