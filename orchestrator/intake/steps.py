"""The steps that a submission and a check share. They grow with the input, so threads run them."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from orchestrator.access.privileges import authorise, with_default_queue
from orchestrator.errors import Fault, InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.plan import Plan, make_plan
from orchestrator.spec import Job, read_jobs
from orchestrator.spec.read.job import JobDocument


async def read_request(context: RequestContext, body: bytes) -> tuple[JobDocument, list[Fault]]:
    """Return a request's one job, in the caller's default queue, and the warnings about it."""
    context.caller.require_submitter()
    file = await asyncio.to_thread(read_jobs, body)
    if len(file.documents) > 1:
        problem = f"The request holds {len(file.documents)} jobs."
        raise InvalidInput.of(problem, "Send one a request, as `berth submit` does.")
    (document,) = file.documents
    job = with_default_queue(document.job, context.caller)
    return replace(document, job=job), list(file.warnings)


async def plan_for_caller(context: RequestContext, job: Job) -> Plan:
    """Plan the job, and raise Forbidden unless the caller may run that plan."""

    def plan_and_authorise() -> Plan:
        plan = make_plan(context.platform.config, job)
        authorise(context.caller, context.platform.config, plan)
        return plan

    return await asyncio.to_thread(plan_and_authorise)
