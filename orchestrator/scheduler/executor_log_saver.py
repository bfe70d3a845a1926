"""Saves the last output of an attempt's failed executors, and then lets their pods go.

Guarantees:
- One task does this for each attempt, an executor at a time, and the runner never waits for it
  while the attempt runs. A failure here never fails the job.
- A pod is deleted only once its output is saved, or has been tried for in vain. So whatever one
  leader leaves undone, the next finds.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterable, Mapping

import structlog

from orchestrator.access.log_tail import LogTail
from orchestrator.backends.base import Run
from orchestrator.backends.executor_logs import ExecutorLogs
from orchestrator.errors import BerthError, Unavailable
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.store.executor_logs import EXECUTOR_BYTES
from orchestrator.timing import backoff, cancel_all

_LINES = 5000
_READ_SECONDS = 10
_TRIES = 8  # About 45 s in all. A new node refuses requests for logs at first.
_FINISH_SECONDS = 20
_SPARKS_TURN_SECONDS = 3  # For Spark to read a pod's status, which it does once a second.
_TASKS_FAILED = "Tasks failed on it."

log = structlog.get_logger()


class ExecutorLogSaver:
    def __init__(
        self, context: LeaderContext, attempt: OpenAttempt, run: Run, logs: ExecutorLogs
    ) -> None:
        self._store, self._attempt = context.store.executor_logs, attempt
        self._run, self._logs = run, logs
        self._task: asyncio.Task[None] | None = None
        self._spent: Mapping[int, str | None] = {}
        self._tried: set[int] = set()  # Those of them whose output is saved, or lost.
        self._deleted: set[int] = set()

    def take(self, spent: Mapping[int, str | None]) -> None:
        """Take the executors whose pods are done with, each with how it failed, if it did."""
        self._spent = spent
        self._tried &= spent.keys()
        self._deleted &= spent.keys()
        if spent.keys() - self._deleted and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._save_and_delete())

    async def finish(self, culprit: int | None, with_failed_tasks: Iterable[int]) -> bool:
        """Save what is left as the attempt ends, and tell whether the culprit's output is saved."""
        await self.aclose()
        blamed = [*with_failed_tasks] if culprit is None else [culprit, *with_failed_tasks]
        due = dict.fromkeys(blamed, _TASKS_FAILED) | self._unsaved()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FINISH_SECONDS):
                for executor, failure in due.items():
                    await self._save(executor, failure, tries=2)
        if culprit is None:
            return False
        saved, number = await self._store.list_saved(self._attempt.job), self._number
        return any((it.attempt, it.executor) == (number, culprit) for it in saved)

    async def aclose(self) -> None:
        if self._task:
            await cancel_all(self._task)

    @property
    def _number(self) -> int:
        return self._attempt.job.attempt.number

    def _unsaved(self) -> dict[int, str]:
        return {it: how for it, how in self._spent.items() if how and it not in self._tried}

    async def _save_and_delete(self) -> None:
        while due := self._spent.keys() - self._deleted:
            for executor, failure in self._unsaved().items():
                await self._save(executor, failure, _TRIES)
            await asyncio.sleep(_SPARKS_TURN_SECONDS)
            with contextlib.suppress(BerthError):  # At worst they go when the attempt does.
                await self._run.delete_executors(self._attempt.plan, due)
            self._deleted |= due

    async def _save(self, executor: int, failure: str, tries: int) -> None:
        job, delays = self._attempt.job, backoff()
        for tries_left in reversed(range(tries)):
            try:
                await self._store.save(job, executor, failure, await self._last_output(executor))
            except (Unavailable, TimeoutError):
                if tries_left:
                    await asyncio.sleep(next(delays))
                    continue
                log.warning("cannot save an executor's output", job=job.id, executor=executor)
            except BerthError:
                pass  # It has gone, as when its node has.
            except Exception:
                log.exception("cannot save an executor's output", job=job.id, executor=executor)
            break
        self._tried.add(executor)

    async def _last_output(self, executor: int) -> bytes:
        tail = LogTail(self._attempt.redactor, EXECUTOR_BYTES)
        async with asyncio.timeout(_READ_SECONDS):
            async for data, _ in self._logs.read(executor, lines=_LINES):
                await asyncio.to_thread(tail.feed, data)
        return await asyncio.to_thread(tail.finish)
