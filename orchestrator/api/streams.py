"""Events and logs, as streams.

Each is read from the database at its reader's own pace, so a slow reader costs one page of memory
and delays no one. A stream listens before it reads, so it misses no commit, and one that is resumed
has no gap and no repeat. A stream that fails is aborted, and never ends as if it were whole.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from aiohttp import web

from orchestrator import open_files
from orchestrator.access.identity import Grant
from orchestrator.api import executors
from orchestrator.api.filters import FILTERS
from orchestrator.api.guards import CONTEXT, IDENTIFY_AGAIN
from orchestrator.api.jobs import job_of
from orchestrator.api.parameters import flag, offset, parameter, parse_parameter, refuse_look_alikes
from orchestrator.errors import BerthError, NotFound, Unavailable
from orchestrator.records import JobRecord
from orchestrator.spec.parsers import values
from orchestrator.store import Store, signals
from orchestrator.store.store import StoredEvent
from orchestrator.timing import wait_for

LOG_OFFSET = "Berth-Log-Offset"
_HEARTBEAT_SECONDS = 15
_executor = values.whole_number(0, 10**9, "Give an executor's id, such as 1.")
_tail = values.whole_number(1, 2**62)
_UNBUFFERED = {
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class StreamRoutes:
    store: Store
    _open: set[asyncio.Task[object]] = field(default_factory=set)

    async def job_events(self, request: web.Request) -> web.StreamResponse:
        job = await job_of(request)
        pieces = self._events(request, await self._resume_point(request, 0), job)
        return await self._send(request, pieces, {"Content-Type": "text/event-stream"})

    async def all_events(self, request: web.Request) -> web.StreamResponse:
        refuse_look_alikes(request.query, FILTERS, known=["after"])
        after = await self._resume_point(request, await self.store.last_event_id())
        pieces = self._events(request, after, None)
        return await self._send(request, pieces, {"Content-Type": "text/event-stream"})

    async def logs(self, request: web.Request) -> web.StreamResponse:
        request[CONTEXT].caller.require_reader(job := await job_of(request))
        query = request.query
        refuse_look_alikes(query, ["executor"], known=["executor"])
        start, tail = parameter(query, "offset", offset, 0), parameter(query, "tail", _tail, 0)
        follow = flag(query, "follow")
        if "executor" in query:
            executor = parse_parameter("executor", query["executor"], _executor)
            start, pieces = await executors.open_log(
                request[CONTEXT], job, executor, start, tail, follow=follow
            )
        else:
            if tail:
                start = max([start, *(it.stop - tail for it in await self.store.logs.tail(job, 1))])
            start = await self._first_kept(job, start)
            pieces = self._log(job, start, follow=follow)
        headers = {"Content-Type": "text/plain; charset=utf-8", LOG_OFFSET: str(start)}
        return await self._send(request, pieces, headers, private_to=job)

    async def close(self, _app: web.Application) -> None:
        for task in self._open:
            task.cancel()

    async def _resume_point(self, request: web.Request, default: int) -> int:
        after = parameter(request.query, "after", offset, default)
        after = parameter(request.headers, "Last-Event-ID", offset, after)
        await self.store.restores.require_known(after)
        return after

    async def _first_kept(self, job: JobRecord, wanted: int) -> int:
        kept = await self.store.logs.read_after(job, wanted)
        return max(wanted, kept[0].start) if kept else wanted

    async def _events(
        self, request: web.Request, after: int, job: JobRecord | None
    ) -> AsyncGenerator[bytes, None]:
        topic = signals.job_changed(job.id) if job else signals.EVENTS
        with self.store.signals.listen(topic) as changed:
            # Read once more, so that an end which came before the listening did is not missed.
            has_ended = job is not None and (await self.store.get_job(job.id)).state.is_final
            while True:
                changed.clear()
                events = await self.store.list_events(after, job)
                await self.store.restores.require_unbroken(
                    after, events[-1].id if events else after
                )
                if events:
                    caller = await request[IDENTIFY_AGAIN](request)
                    yield "".join(_frame(each, caller) for each in events).encode()
                    after = events[-1].id
                    if job and events[-1].is_final:
                        return
                elif has_ended:
                    return
                while len(events) < self.store.EVENTS_A_PAGE and not has_ended:
                    if await wait_for(changed, _HEARTBEAT_SECONDS):
                        break
                    yield b": alive\n\n"

    async def _log(
        self, job: JobRecord, start: int, *, follow: bool
    ) -> AsyncGenerator[bytes, None]:
        topics = signals.job_changed(job.id), signals.log_grew(job.id)
        with self.store.signals.listen(*topics) as changed:
            while True:
                changed.clear()
                is_whole = not follow or (await self.store.get_job(job.id)).state.is_final
                while chunks := await self.store.logs.read_after(job, start):
                    if chunks[0].start > start:  # A reader that comes back is told the new offset.
                        raise NotFound(
                            "That output has been deleted.", remedy="Read the log again."
                        )
                    for chunk in chunks:
                        yield chunk.data[max(0, start - chunk.start) :]
                    start = chunks[-1].stop
                if is_whole:
                    return
                await changed.wait()

    async def _send(
        self,
        request: web.Request,
        pieces: AsyncGenerator[bytes, None],
        headers: dict[str, str],
        private_to: JobRecord | None = None,
    ) -> web.StreamResponse:
        if len(self._open) >= open_files.left_for_streams():
            message = (
                f"This server has {len(self._open):,} streams open, which is all that its limit "
                "on open files allows."
            )
            raise Unavailable(message, remedy=open_files.REMEDY, code="too_many_open_files")
        response = web.StreamResponse(headers=headers | _UNBUFFERED)
        task = asyncio.current_task()
        assert task
        self._open.add(task)
        try:
            await response.prepare(request)
            async with contextlib.aclosing(pieces):
                async for piece in pieces:
                    caller = await request[IDENTIFY_AGAIN](request)
                    if private_to:  # A reload may have ended the queue's `sharedAccess`.
                        caller.require_reader(private_to)
                    await response.write(piece)
        except (BerthError, ConnectionError):
            if request.transport:  # A clean end would tell the reader that it has had everything.
                request.transport.abort()
        finally:
            self._open.discard(task)
        return response


def _frame(stored: StoredEvent, caller: Grant) -> str:
    event = stored.event
    data = caller.view_of(event).to_public_json().decode() if event.reason else stored.data
    return f"id: {stored.id}\ndata: {data}\n\n"
