"""The steps that a submission and a check share.

They grow with the input, so a thread runs them, and all in one go: each hand-over between a thread
and the event loop waits for Python's lock.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.access.redaction import Redactor, redacted_faults, shown_arguments
from orchestrator.check.file_checks import plan_with_all_faults
from orchestrator.errors import InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.plan import Plan
from orchestrator.spec import Job
from orchestrator.spec.read.job import JobDocument, JobReader
from orchestrator.spec.schedules.slots import job_for_slot


@dataclass(frozen=True)
class PlannedRequest:
    """A request's job, with a plan that its caller may run."""

    document: JobDocument
    plan: Plan
    shown_args: tuple[str, ...]  # Without secrets.
    template: Job | None  # A schedule's job as written. `document` has that of its next slot.


async def plan_request(
    context: RequestContext, body: bytes, *, schedule_name: str | None = None
) -> PlannedRequest:
    """Read and plan a request's job, and raise Forbidden unless the caller may run that plan.

    With `schedule_name` the request is for a schedule, whose job has that name by default.
    """
    caller, config, now = context.caller, context.platform.config, context.clock.now()

    def read_and_plan() -> PlannedRequest:
        reader, document = _read(caller, body, schedule_name)
        written = document.job
        with reader.collecting(document), redacted_faults(config, written):
            if written.schedule:
                slot = next(written.schedule.timetable.after(now))
                document = replace(document, job=job_for_slot(written, slot))
            plan = plan_with_all_faults(config, document.job)
            authorise(caller, config, plan)
        reader.finish()
        args = shown_arguments(plan.args, Redactor.for_plan(plan)) if plan.args else ()
        return PlannedRequest(document, plan, args, written if written.schedule else None)

    return await asyncio.to_thread(read_and_plan)


def read_request(caller: Grant, body: bytes) -> JobDocument:
    """Return a request's one job, in the caller's default queue."""
    reader, document = _read(caller, body)
    reader.finish()
    return document


def _read(
    caller: Grant, body: bytes, schedule_name: str | None = None
) -> tuple[JobReader, JobDocument]:
    caller.require_submitter()
    reader = JobReader(body, wants_schedules=schedule_name is not None)
    if len(reader.documents) != 1:
        problem = f"The request holds {len(reader.finish().documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    (document,) = reader.documents
    job = with_default_queue(document.job, caller)
    if schedule_name and not job.name:
        job = job.model_copy(update={"name": schedule_name})
    return reader, replace(document, job=job)
