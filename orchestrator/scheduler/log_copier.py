"""Copies one attempt's output into the store as it comes, redacted, and feeds it to the diagnosis.

One task copies each attempt's log. Every chunk is stored with the backend's cursor, so after an
outage or a restart the copy resumes with no gap and no repeat. A failure here never fails the job.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable

import structlog

from orchestrator.access.redaction import Redactor
from orchestrator.backends.base import Run
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.errors import BerthError, Unavailable
from orchestrator.records import JobRecord
from orchestrator.scheduler.context import LeaderContext
from orchestrator.store.logs import LogChunk
from orchestrator.timing import backoff, cancel_all

KEPT_BYTES = 64 * 2**20  # Of each job. Past it, the oldest output goes.
_DRAIN_SECONDS = 10
_MOST_HELD = 2**22

log = structlog.get_logger()


class LogCopier:
    def __init__(
        self,
        context: LeaderContext,
        job: JobRecord,
        run: Run,
        redactor: Redactor,
        on_refusal: Callable[[], None],
    ) -> None:
        self._context, self._job, self._run, self._redactor = context, job, run, redactor
        self._on_refusal = on_refusal
        self._task: asyncio.Task[None] | None = None
        self._copied = 0
        self.driver_log = DriverLog()

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._copy_with_retries())

    async def drain(self) -> None:
        """Wait for the rest of an ended driver's output, for as long as more keeps coming."""
        self.start()
        assert self._task
        before = None
        while not self._task.done() and before != self._copied:
            before = self._copied
            await asyncio.wait([self._task], timeout=_DRAIN_SECONDS)
        await self.aclose()

    async def aclose(self) -> None:
        if self._task:
            await cancel_all(self._task)

    async def _copy_with_retries(self) -> None:
        for delay in backoff():
            try:
                return await self._copy()
            except Unavailable:
                await asyncio.sleep(delay)
            except BerthError as error:
                log.warning("cannot save the driver's log", job=self._job.id, cause=error.message)
                break
            except Exception:
                log.exception("cannot save the driver's log", job=self._job.id)
                break
        return None

    async def _copy(self) -> None:
        logs, attempt = self._context.store.logs, self._job.attempt.number
        saved = await logs.tail(self._job, chunks=32)
        self.driver_log, offset, cursor = DriverLog(), saved[-1].stop if saved else 0, ""
        for chunk in saved:
            if chunk.attempt == attempt:
                cursor = chunk.cursor
                self._feed(chunk.data)
        heading = f"--- attempt {attempt} ---\n".encode() if offset and not cursor else b""
        deleted_to = 0
        async for data, following in self._redacted(cursor):
            self._feed(data)
            offset += len(heading) + len(data)
            chunk, heading = LogChunk(offset, attempt, following, heading + data), b""
            await logs.append(self._job, chunk, epoch=self._context.lease.epoch)
            self._copied = offset
            if offset - deleted_to > KEPT_BYTES + KEPT_BYTES // 16:
                deleted_to = offset - KEPT_BYTES
                await logs.delete_before(self._job, deleted_to)

    async def _redacted(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        """Yield the output without secrets, holding back a piece that may end within one."""
        held, following = b"", cursor
        async for data, following in self._run.logs(cursor):
            held = self._redactor.hide(held + data)
            if not self._redactor.may_be_cut(held) or len(held) > _MOST_HELD:
                yield held, following
                held = b""
        if held:
            yield held, following

    def _feed(self, data: bytes) -> None:
        if self.driver_log.feed(data):
            self._on_refusal()
