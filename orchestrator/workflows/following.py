"""Copies a job's output and its changes of state into a task's log, until the job ends.

It polls, so a thousand waiting tasks hold no stream open, and their progress is saved at most once
a poll. Lines are written in a thread, so a long log blocks no event loop.
"""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

from orchestrator.client import Client
from orchestrator.status import JobStatus
from orchestrator.workflows.outages import Warn, with_retries

Write = Callable[[str], object]

MAX_LINE_BYTES = 2**16


@dataclass(frozen=True)
class Progress:
    """How much of a job has been written to the task's log."""

    offset: int = 0  # In the job's output.
    state: str = ""  # The state, the attempt and the reason's code that were last reported.


class Follower:
    def __init__(
        self, client: Client, job_id: str, progress: Progress, write: Write, warn: Warn
    ) -> None:
        self._client, self._job_id, self._progress = client, job_id, progress
        self._write, self._warn = write, warn

    async def follow(
        self, interval: float, save: Callable[[Progress], Awaitable[object]] | None = None
    ) -> JobStatus:
        """Return the job once it has ended and all its output is written. No outage ends this.

        A follower that is given the last progress that `save` got carries on from there.
        """
        while True:
            before = self._progress
            job = await with_retries(self._poll, math.inf, self._warn)
            if save and self._progress != before:
                await save(self._progress)
            if job.state.is_final:
                return job
            await asyncio.sleep(interval)

    async def _poll(self) -> JobStatus:
        job = await self._client.get(self._job_id)  # First, since an ended job's log is whole.
        if job.state.is_final:
            await self._copy_output(is_whole=True)
            await self._report(job)
        else:
            await self._report(job)
            await self._copy_output(is_whole=False)
        return job

    async def _report(self, job: JobStatus) -> None:
        attempt = job.attempts[-1].number if job.attempts else 0
        state = f"{job.state} {attempt} {job.reason.code if job.reason else ''}"
        if state != self._progress.state:
            await self._emit([_describe(job, attempt)], replace(self._progress, state=state))

    async def _copy_output(self, *, is_whole: bool) -> None:
        """Write the complete lines. The start of another is read again at the next poll."""
        gaps: list[int] = []
        pending = b""
        offset = self._progress.offset
        async for data in self._client.logs(self._job_id, offset=offset, on_gap=gaps.append):
            if gaps:
                await self._write_output(pending)
                await self._note_gap(sum(gaps))
                pending = b""
                gaps.clear()
            pending += data
            end = _end_of_lines(pending)
            await self._write_output(pending[:end])
            pending = pending[end:]
        if is_whole:
            await self._write_output(pending)

    async def _write_output(self, data: bytes) -> None:
        if data:
            lines = (line.decode(errors="replace") for line in data.splitlines())
            await self._emit(lines, self._advanced(len(data)))

    async def _note_gap(self, size: int) -> None:
        note = f"The server no longer has {size:,} bytes of the job's output."
        await self._emit([note], self._advanced(size))

    def _advanced(self, size: int) -> Progress:
        return replace(self._progress, offset=self._progress.offset + size)

    async def _emit(self, lines: Iterable[str], progress: Progress) -> None:
        def write_all() -> None:
            for line in lines:
                self._write(line)

        await asyncio.to_thread(write_all)
        self._progress = progress


def _end_of_lines(data: bytes) -> int:
    """Return how much can be written now: whole lines, or the start of one that is very long."""
    end = data.rfind(b"\n") + 1
    if len(data) - end < MAX_LINE_BYTES:
        return end
    end = len(data) - 1
    while end > len(data) - 4 and data[end] & 0xC0 == 0x80:  # Not inside a character.
        end -= 1
    return end


def _describe(job: JobStatus, attempt: int) -> str:
    text = f"Job {job.id}: {job.state}{f', attempt {attempt}' if attempt > 1 else ''}."
    if job.reason and not job.state.is_final:  # That of an ended job is the task's error.
        return f"{text} {job.reason.code}: {job.reason.message} {job.reason.remedy}"
    return text
