"""The steps that a submission and a check share.

They grow with the input, so a thread runs them, and all in one go: each hand-over between a thread
and the event loop waits for Python's lock.
"""

from __future__ import annotations

import asyncio
import functools
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise, permitted_clusters, with_default_queue
from orchestrator.access.redaction import Redactor, redacted_faults, shown_arguments
from orchestrator.check.comparison import refusal_of_all
from orchestrator.check.file_checks import clusters_of_new_job, plan_with_all_faults
from orchestrator.clusters.target import Refusal, Target, plan_for_each
from orchestrator.errors import InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.plan import Plan
from orchestrator.platform import Platform
from orchestrator.spec import Config, Job
from orchestrator.spec.read.job import JobDocument, JobReader
from orchestrator.spec.schedules.slots import job_for_slot


@dataclass(frozen=True)
class PlannedRequest:
    """A request's job, with a plan for each cluster on which its caller may run it."""

    document: JobDocument
    plans: Mapping[Target, Plan]  # At least one.
    refusals: Mapping[str, Refusal]  # Of the other clusters that the job may use, by name.
    shown_args: tuple[str, ...]  # Without secrets.
    template: Job | None  # A schedule's job as written. `document` has that of its next slot.


async def plan_request(
    context: RequestContext, body: bytes, *, schedule_name: str | None = None
) -> PlannedRequest:
    """Read and plan a request's job, and raise Forbidden unless the caller may run some plan.

    With `schedule_name` the request is for a schedule, whose job has that name by default.
    """
    caller, platform, now = context.caller, context.platform, context.clock.now()

    def read_and_plan() -> PlannedRequest:
        reader, document = _read(caller, body, schedule_name)
        written = document.job
        with reader.collecting(document), redacted_faults(platform.config, written):
            if written.schedule:
                slot = next(written.schedule.timetable.after(now))
                document = replace(document, job=job_for_slot(written, slot))
            plans, refusals = _plan(platform, caller, document.job)
        reader.finish()
        args = (
            shown_arguments(args, redactor_of(plans.values()))
            if (args := document.job.args)
            else ()
        )
        return PlannedRequest(
            document, plans, refusals, args, written if written.schedule else None
        )

    return await asyncio.to_thread(read_and_plan)


def redactor_of(plans: Iterable[Plan]) -> Redactor:
    """Return one for the secrets that a job has on any cluster."""
    distinct = {id(plan): plan for plan in plans}.values()
    return functools.reduce(operator.or_, map(Redactor.for_plan, distinct))


def _plan(
    platform: Platform, caller: Grant, job: Job
) -> tuple[dict[Target, Plan], dict[str, Refusal]]:
    def plan_and_authorise(config: Config) -> Plan:
        with redacted_faults(config, job):
            plan = plan_with_all_faults(config, job)
        authorise(caller, config, plan)
        return plan

    names = permitted_clusters(clusters_of_new_job(platform.config, job), caller.clusters)
    plans, refusals = plan_for_each((platform.targets[it] for it in names), plan_and_authorise)
    if not plans:
        raise refusal_of_all(refusals)
    return plans, refusals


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
