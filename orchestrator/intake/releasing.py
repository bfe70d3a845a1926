"""Releases a job that has been held since the database was restored."""

from __future__ import annotations

from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.scheduler import restored


async def release_job(context: RequestContext, job: JobRecord) -> JobRecord:
    """Let the job run. One that is not held stays as it is, so a repeat does no harm."""
    context.caller.require_control(job)
    return await context.store.update_job(job.id, restored.release)
