"""Changes a queued job's priority."""

from __future__ import annotations

from orchestrator.errors import Conflict, InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.status import State


async def set_priority(context: RequestContext, job: JobRecord, priority: int) -> JobRecord:
    """Return the job with its new priority, which its retries keep too."""
    context.caller.require_control(job)
    if fault := context.platform.config.priority_fault(job.queue, priority):
        raise InvalidInput([fault])

    def change(job: JobRecord) -> JobRecord:
        if job.state is not State.QUEUED:
            raise Conflict(
                f"The job {job.id} is not queued: its state is {job.state}.",
                remedy=f"To run it again with this one: `berth rerun {job.id} --set "
                f"priority={priority}`.",
                code="not_queued",
            )
        if job.priority == priority:
            return job
        action = context.action("priority", f"From {job.priority} to {priority}.")
        return job.with_action(action, priority=priority)

    return await context.store.update_job(job.id, change)
