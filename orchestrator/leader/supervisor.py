"""Runs background tasks, and restarts each one that fails.

Guarantees:
- One task's failure never reaches another, or the server.
- Every failure is logged and counted, and the task restarts after a backoff.
- A task counts as failing from a failure until it has run for a few seconds without one.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog

from orchestrator.errors import BerthError
from orchestrator.telemetry.metrics import Metrics
from orchestrator.timing import backoff, cancel_all

RECOVERY_SECONDS = 5
log = structlog.get_logger()


@dataclass(frozen=True)
class BackgroundTask:
    name: str
    run: Callable[[], Awaitable[object]]  # If it returns, its work is done.
    is_essential: bool = False  # While it fails, no job starts.


class Supervisor:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._failing: dict[str, BackgroundTask] = {}

    @property
    def failing(self) -> list[BackgroundTask]:
        return list(self._failing.values())

    @contextlib.asynccontextmanager
    async def running(self, tasks: Sequence[BackgroundTask]) -> AsyncIterator[None]:
        """Keep the tasks running for as long as the block lasts."""
        supervised = [asyncio.create_task(self._supervise(it), name=it.name) for it in tasks]
        try:
            yield
        finally:
            await cancel_all(*supervised)

    async def _supervise(self, task: BackgroundTask) -> None:
        failures, delays = self._metrics.task_failures.labels(task.name), backoff()
        self._set_healthy(task)
        try:
            while not await self._run_once(task):
                if task.name not in self._failing:
                    delays = backoff()
                failures.inc()
                self._failing[task.name] = task
                self._metrics.task_up.labels(task.name).set(0)
                await asyncio.sleep(next(delays))
        finally:
            self._failing.pop(task.name, None)
            self._metrics.task_up.remove(task.name)

    async def _run_once(self, task: BackgroundTask) -> bool:
        """Return whether the task ended without failing."""
        recovery = asyncio.get_running_loop().call_later(RECOVERY_SECONDS, self._set_healthy, task)
        try:
            await task.run()
        except Exception as error:
            is_expected = isinstance(error, BerthError)
            log.error("a task failed", task=task.name, cause=str(error), exc_info=not is_expected)
            return False
        finally:
            recovery.cancel()
        return True

    def _set_healthy(self, task: BackgroundTask) -> None:
        self._failing.pop(task.name, None)
        self._metrics.task_up.labels(task.name).set(1)
