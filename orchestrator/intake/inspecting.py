"""Tells the values of a job's plan, and where each came from."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from orchestrator.access.privileges import permitted_clusters
from orchestrator.access.redaction import redacted_faults
from orchestrator.errors import Conflict, Forbidden, InvalidInput, NotFound
from orchestrator.intake.context import RequestContext
from orchestrator.plan import Origin
from orchestrator.plan.planner import draft_plan
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.origins import shown_origins
from orchestrator.scheduler.planning import read_spec
from orchestrator.spec import Config
from orchestrator.status import State


@dataclass(frozen=True)
class JobPlan:
    """The values of one of a job's plans, without secrets."""

    origins: list[Origin]
    attempt: int | None  # None for one that has not been launched.
    is_stored: bool  # Or else the values come from the config as it is now.
    pods_differ: bool = False  # The attempt is known to have had other pod templates.


async def job_plan(context: RequestContext, job: JobRecord, attempt: int | None) -> JobPlan:
    """Return the plan that an attempt was launched with.

    With no attempt named, it is the last one's, or for a queued job the plan that it would get now
    on the first cluster that it may use.
    """
    context.caller.require_reader(job)
    last = job.attempt.number if job.attempts else None
    number = attempt or (None if job.state is State.QUEUED else last)
    if number and (origins := await context.store.plans.get_origins(job, number)):
        return JobPlan(origins, number, is_stored=True)
    if number not in (None, last):
        remedy = f"Ask for its last one, {last}." if last else "Leave `attempt` out."
        raise NotFound(f"The job has no stored plan for an attempt {number}.", remedy=remedy)
    spec = await spec_of(context, job)
    return await asyncio.to_thread(_plan_now, context.platform.config, job, spec, number)


async def spec_of(context: RequestContext, job: JobRecord) -> str:
    """Return what was submitted."""
    if (spec := (await context.store.get_specs([job])).get(job.number)) is None:
        raise NotFound("Retention has just removed the job.", remedy="Submit it again.")
    return spec


def _plan_now(config: Config, job: JobRecord, spec: str, number: int | None) -> JobPlan:
    attempt = lifecycle.this_attempt(job) if number else lifecycle.next_attempt(job)
    try:
        with redacted_faults(config, submitted := read_spec(config, job, spec)):
            names = permitted_clusters(config.clusters_of(submitted), job.token_clusters)
            config = config.for_cluster(next((it for it in names if it == job.cluster), names[0]))
            draft = draft_plan(config, submitted, attempt)
    except (InvalidInput, Forbidden) as error:
        raise Conflict(
            f"The server's config has changed, and no longer plans this job. {error.message}",
            remedy="Run `berth render --explain` on the job file, with the earlier config.",
            code="config_changed",
        ) from None
    pods_differ = number is not None and draft.plan.digest != job.attempt.plan_digest
    return JobPlan(shown_origins(config, job, draft), number, False, pods_differ)
