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
from orchestrator.spec.read.job import JobDocument, JobReader


@dataclass(frozen=True)
class PlannedRequest:
    """A request's job, with a plan that its caller may run."""

    document: JobDocument
    plan: Plan
    shown_args: tuple[str, ...]  # Without secrets.


async def plan_request(context: RequestContext, body: bytes) -> PlannedRequest:
    """Read and plan a request's job, and raise Forbidden unless the caller may run that plan."""
    caller, config = context.caller, context.platform.config

    def read_and_plan() -> PlannedRequest:
        reader, document = _read(caller, body)
        with reader.collecting(document), redacted_faults(config, document.job):
            plan = plan_with_all_faults(config, document.job)
            authorise(caller, config, plan)
        reader.finish()
        args = shown_arguments(plan.args, Redactor.for_plan(plan)) if plan.args else ()
        return PlannedRequest(document, plan, args)

    return await asyncio.to_thread(read_and_plan)


def read_request(caller: Grant, body: bytes) -> JobDocument:
    """Return a request's one job, in the caller's default queue."""
    reader, document = _read(caller, body)
    reader.finish()
    return document


def _read(caller: Grant, body: bytes) -> tuple[JobReader, JobDocument]:
    caller.require_submitter()
    reader = JobReader(body)
    if len(reader.documents) != 1:
        problem = f"The request holds {len(reader.finish().documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    (document,) = reader.documents
    return reader, replace(document, job=with_default_queue(document.job, caller))
