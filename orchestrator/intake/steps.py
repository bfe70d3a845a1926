"""The steps that a submission and a check share.

They grow with the input, so a thread runs them, and all in one go: each hand-over between a thread
and the event loop waits for Python's lock.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.access.redaction import redacted_faults
from orchestrator.errors import Fault, InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.plan import Plan, make_plan
from orchestrator.spec import read_jobs
from orchestrator.spec.read.job import JobDocument


@dataclass(frozen=True)
class PlannedRequest:
    """A request's job, with a plan that its caller may run."""

    document: JobDocument
    warnings: tuple[Fault, ...]
    plan: Plan


async def plan_request(context: RequestContext, body: bytes) -> PlannedRequest:
    """Read and plan a request's job, and raise Forbidden unless the caller may run that plan."""
    caller, config = context.caller, context.platform.config

    def read_and_plan() -> PlannedRequest:
        document, warnings = read_request(caller, body)
        with document.locating(), redacted_faults(config, document.job):
            plan = make_plan(config, document.job)
            authorise(caller, config, plan)
        return PlannedRequest(document, warnings, plan)

    return await asyncio.to_thread(read_and_plan)


def read_request(caller: Grant, body: bytes) -> tuple[JobDocument, tuple[Fault, ...]]:
    """Return a request's one job, in the caller's default queue, and the warnings about it."""
    caller.require_submitter()
    file = read_jobs(body)
    if len(file.documents) > 1:
        problem = f"The request holds {len(file.documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    (document,) = file.documents
    return replace(document, job=with_default_queue(document.job, caller)), file.warnings
