"""Copies one attempt's output into the store in batches, redacted, and feeds it to the diagnosis.

One task copies each attempt's log. Every chunk is stored with the backend's cursor, so after an
outage or a restart the copy resumes with no gap and no repeat. A failure here never fails the job,
and output that is lost is said to be so in the log itself.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from datetime import datetime

import structlog

from orchestrator.access.redacted_log import RedactedLog
from orchestrator.backends.base import Run
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.noise import without_noise
from orchestrator.errors import BerthError, Reason, Unavailable
from orchestrator.records import JobRecord
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.log_batches import BatchRate, LogBatches
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.store.database import DiskFull
from orchestrator.store.logs import LogChunk
from orchestrator.timing import SmallEvent, backoff, cancel_all, wait_for

KEPT_BYTES = 64 * 2**20  # Of each job. Past it, the oldest output goes.
_DRAIN_SECONDS = 10
_REDACTED_ON_THE_LOOP = 4096  # In bytes. For so few, a hand-over to a thread costs more.

log = structlog.get_logger()


class LogCopier:
    def __init__(
        self,
        context: LeaderContext,
        attempt: OpenAttempt,
        run: Run,
        rate: BatchRate,
        on_news: Callable[[], None],
    ) -> None:
        self._context, self._attempt, self._run = context, attempt, run
        self._rate, self._on_news = rate, on_news
        self._task: asyncio.Task[None] | None = None
        self._copied = 0
        self._failure: BerthError | None = None  # Of the last try, until one gets further.
        self._try_ended = SmallEvent()
        self._is_whole = self._has_said_loss = self._is_draining = False
        self.driver_log = DriverLog()

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._copy_with_retries())

    async def drain(self) -> Reason | None:
        """Wait for the rest of an ended driver's output, for as long as more keeps coming.

        Return a reason if a try has failed, and another may yet get it.
        """
        self._is_draining = True
        self.start()
        assert self._task
        before, has_ended = None, False
        while not self._task.done() and before != self._copied:
            before = self._copied
            self._try_ended.clear()
            has_ended = await wait_for(self._try_ended, _DRAIN_SECONDS)
        if self._task.done():
            return None
        if not has_ended:  # A connection that has died looks like this, and a new one may work.
            await self.aclose()
            self._task, self._failure = None, self._failure or _silence()
            self.start()
        assert self._failure
        summary = "The driver has ended, and Berth is still trying to save its output."
        private = f"{summary} {self._failure.message}"
        return Reason("log_unavailable", summary, self._failure.remedy, private)

    async def finish(self) -> bool:
        """Stop copying, and return whether the log is whole. If not, end it with a line on why."""
        await self.aclose()
        if not self._is_whole and not self._has_said_loss:
            cause = self._failure.message if self._failure else _silence().message
            log.warning("cannot save all of the driver's log", job=self._job.id, cause=cause)
            self._has_said_loss, number = True, self._job.attempt.number
            with contextlib.suppress(Unavailable):  # The store may be why it was lost.
                await self._append_note(f"output of attempt {number} may be missing. {cause}")
        return self._is_whole

    async def aclose(self) -> None:
        if self._task:
            await cancel_all(self._task)

    @property
    def _job(self) -> JobRecord:
        return self._attempt.job

    async def _copy_with_retries(self) -> None:
        for delay in backoff(longest=5):
            try:
                await self._copy()
                # What a full disk refused may have gone since, with the pod.
                self._is_whole = not isinstance(self._failure, DiskFull)
                return
            except BerthError as error:
                self._failure = error
                if not isinstance(error, Unavailable):
                    return
            except Exception:
                log.exception("cannot save the driver's log", job=self._job.id)
                self._failure = BerthError("Berth failed.", remedy="See the server's log.")
                return
            finally:
                self._try_ended.set()
            await asyncio.sleep(delay)

    async def _append_note(self, text: str) -> None:
        logs, attempt = self._context.store.logs, self._job.attempt.number
        last = next(iter(await logs.tail(self._job, chunks=1)), LogChunk(0, attempt, "", b"\n"))
        line_break = "" if last.data.endswith(b"\n") else "\n"
        data = f"{line_break}--- berth: {text} ---\n".encode()
        cursor = last.cursor if last.attempt == attempt else ""
        chunk = LogChunk(last.stop + len(data), attempt, cursor, data)
        await logs.append(self._job, chunk, epoch=self._context.lease.epoch, is_note=True)

    async def _copy(self) -> None:
        logs, attempt = self._context.store.logs, self._job.attempt.number
        offset, cursor = await self._resume()
        heading = f"--- attempt {attempt} ---\n".encode() if offset and not cursor else b""
        deleted_to = 0
        async with contextlib.aclosing(self._redacted(cursor)) as pieces:
            async for data, following, read_at in pieces:
                self._feed(data, read_at)
                offset += len(heading) + len(data)
                chunk, heading = LogChunk(offset, attempt, following, heading + data), b""
                await logs.append(self._job, chunk, epoch=self._context.lease.epoch)
                self._copied, self._failure = offset, None
                if offset - deleted_to > KEPT_BYTES + KEPT_BYTES // 16:
                    deleted_to = offset - KEPT_BYTES
                    await logs.delete_before(self._job, deleted_to)

    async def _resume(self) -> tuple[int, str]:
        """Diagnose afresh from the end of what is saved, and return its offset and its cursor."""
        saved = await self._context.store.logs.tail(self._job, chunks=32)
        own = [chunk for chunk in saved if chunk.attempt == self._job.attempt.number]
        self.driver_log = DriverLog()
        for chunk in own:
            self._feed(chunk.data)
        return saved[-1].stop if saved else 0, own[-1].cursor if own else ""

    async def _redacted(self, cursor: str) -> AsyncGenerator[tuple[bytes, str, datetime], None]:
        """Yield the output after the cursor without secrets, each piece with its own cursor."""
        redacted, clock = RedactedLog(self._attempt.redactor, cursor), self._context.clock
        pieces = self._run.logs(redacted.source_cursor)
        batches = LogBatches(self._rate, clock, self._is_awaited).of(pieces)
        async with contextlib.aclosing(batches):
            async for batch in batches:
                if len(batch.data) <= _REDACTED_ON_THE_LOOP:
                    output = redacted.feed(bytes(batch.data), batch.cursor)
                else:
                    output = await asyncio.to_thread(redacted.feed, bytes(batch.data), batch.cursor)
                if output := without_noise(output):
                    yield output, redacted.cursor, batch.begun_at
        if output := redacted.finish():
            yield output, redacted.cursor, clock.now()

    def _is_awaited(self) -> bool:
        return self._is_draining or self._context.store.logs.is_followed(self._job)

    def _feed(self, data: bytes, now: datetime | None = None) -> None:
        if self.driver_log.feed(data, now):
            self._on_news()


def _silence() -> Unavailable:
    return Unavailable("No more of it came.", remedy="Check the driver's node.")
