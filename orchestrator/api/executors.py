"""The route that lists a job's executors, and the part of a log's route that is about one."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator

from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import job_of, model_response
from orchestrator.api.parameters import refuse_unknown
from orchestrator.api.responses import ExecutorList
from orchestrator.records import JobRecord


async def list_executors(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    found = await intake.list_executors(request[CONTEXT], await job_of(request))
    return model_response(ExecutorList(items=found))


async def open_log(
    context: intake.RequestContext,
    job: JobRecord,
    executor: int,
    start: int,
    tail: int,
    *,
    follow: bool,
) -> tuple[int, AsyncGenerator[bytes, None]]:
    """Return the offset that an executor's output is sent from, and that output."""
    await intake.require_executor(context, job, executor, may_wait=follow)
    if tail:  # A pod does not say how long its log is, so it is read twice.
        whole = intake.ExecutorLog(context, job, executor).read(follow=False)
        start = max(start, sum([len(piece) async for piece in whole]) - tail)
    return start, _after(intake.ExecutorLog(context, job, executor).read(follow=follow), start)


async def _after(pieces: AsyncGenerator[bytes, None], offset: int) -> AsyncGenerator[bytes, None]:
    async with contextlib.aclosing(pieces):
        async for piece in pieces:
            if rest := piece[offset:]:
                yield rest
            offset = max(0, offset - len(piece))
