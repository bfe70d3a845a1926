"""Follows a job on a server: prints its events, copies its log, and gives the exit status."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TextIO

from orchestrator.cli import console, status_text
from orchestrator.client import Client
from orchestrator.status import Event, JobStatus, State


async def follow_events(
    client: Client,
    job_id: str,
    log_copied: asyncio.Future[None] | None = None,
    edit: Callable[[Event], Event] | None = None,
) -> JobStatus:
    """Print a job's events to stderr until it ends, and return its final status.

    The last event waits for `log_copied`, so that the result appears below the job's output.
    """
    last_text = ""
    async for event in client.events(job_id):
        if event.state.is_final and log_copied:
            await log_copied
        if (text := status_text.event_text(edit(event) if edit else event)) != last_text:
            console.note(f"{event.time.astimezone():%H:%M:%S} {text}")
        last_text = text
    return await client.get(job_id)


async def copy_log(
    client: Client, job_id: str, stream: TextIO, *, follow: bool, executor: int | None = None
) -> None:
    """Write a log to `stream`: what there is now or, with `follow`, all of it."""

    def write(data: bytes) -> None:
        stream.buffer.write(data)
        stream.buffer.flush()

    def note_gap(size: int) -> None:
        console.note(f"{size:,} bytes are missing here: the server keeps only the end of a log.")

    async for data in client.logs(job_id, follow=follow, on_gap=note_gap, executor=executor):
        await asyncio.to_thread(write, data)  # A full pipe must not block the event loop.


def exit_status(jobs: Sequence[JobStatus]) -> int:
    return 0 if all(job.state is State.SUCCEEDED for job in jobs) else 1
