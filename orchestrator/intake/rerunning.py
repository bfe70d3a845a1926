"""Submits a stored job again, with its bundle, as a new job of the caller's."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

import orjson

from orchestrator.errors import NotFound, Unavailable
from orchestrator.intake.context import RequestContext
from orchestrator.intake.inspecting import spec_of
from orchestrator.intake.submitting import Accepted, submit_job
from orchestrator.records import JobRecord
from orchestrator.spec.assignments import assign, parse_path


async def rerun_job(
    context: RequestContext, job: JobRecord, changes: Mapping[str, Any], *, key: str | None = None
) -> Accepted:
    """Queue the job again, under today's config and the caller's rights.

    `changes` are new values by their paths, as `--set` names them.
    """
    context.caller.require_control(job)
    body = await asyncio.to_thread(_edited, await spec_of(context, job), job.queue, changes)
    accepted = await submit_job(context, body, key=key, rerun_of=job)
    if accepted.is_new:
        action = context.action("rerun", f"As {accepted.job.id}.")
        with contextlib.suppress(NotFound, Unavailable):  # The new job is queued, and says so too.
            await context.store.update_job(job.id, lambda job: job.with_action(action))
    return accepted


def _edited(spec: str, queue: str, changes: Mapping[str, Any]) -> bytes:
    job = orjson.loads(spec) | {"queue": queue}  # The caller's default queue may be another.
    for path, value in changes.items():
        assign(job, parse_path(path), value)
    return orjson.dumps(job)
