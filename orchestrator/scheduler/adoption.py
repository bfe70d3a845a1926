"""Takes over the attempts that an earlier leader began, with the plans that it stored."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

import structlog

from orchestrator.access.redaction import Redactor
from orchestrator.errors import InvalidInput
from orchestrator.plan import Origin, Plan, make_plan
from orchestrator.plan.planner import draft_plan
from orchestrator.plan.simulation import gang_of, requests_of
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle, reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.origins import shown_origins
from orchestrator.scheduler.planning import in_batches, read_spec, try_each_in_thread
from orchestrator.spec import Config, Job
from orchestrator.store.plans import StoredPlan

log = structlog.get_logger()


async def adopt(context: LeaderContext, jobs: Sequence[JobRecord]) -> AsyncIterator[OpenAttempt]:
    """Yield each job's last attempt, in the order of their launch, which reservations follow."""
    for batch in in_batches(sorted(jobs, key=lambda job: job.attempt.created_at)):
        encoded = await context.store.plans.get_encoded(batch)
        pairs = [(job, encoded.get(job.number)) for job in batch]
        for job, found in zip(batch, await try_each_in_thread(_decode, pairs), strict=True):
            if isinstance(found, Exception):
                log.error("cannot read a stored plan", job=job.id, exc_info=found)
            attempt = found if isinstance(found, OpenAttempt) else await _replan(context, job)
            yield await _counted(context, attempt)


async def _counted(context: LeaderContext, attempt: OpenAttempt) -> OpenAttempt:
    """Store what the attempt counts for in its queue, if an earlier release began it."""
    if attempt.job.attempt.requests or not attempt.job.state.is_live:
        return attempt
    defaults = context.platform.get().defaults_of(attempt.job.attempt)
    requests = await asyncio.to_thread(requests_of, attempt.gang, defaults)
    job = await context.update_job(attempt.job.id, lambda job: lifecycle.count(job, requests))
    return replace(attempt, job=job)


def _decode(pair: tuple[JobRecord, str | None]) -> OpenAttempt | None:
    job, encoded = pair
    if encoded is None:
        return None
    stored = StoredPlan.decode(encoded)
    redactor = Redactor.for_plan(stored.plan, stored.local_secrets, os.environ)
    return OpenAttempt(job, stored.plan, gang_of(stored.plan), redactor)


async def _replan(context: LeaderContext, job: JobRecord) -> OpenAttempt:
    """Plan again an attempt that was launched under schema 0001, which stored no plans."""
    config, specs = context.platform.get().config, await context.store.get_specs([job])
    attempt, origins = await asyncio.to_thread(_best_guess, config, job, specs[job.number])
    if attempt.cannot_launch or attempt.plan.digest != job.attempt.plan_digest:
        log.warning("the config has changed: old secrets may show in this job's log", job=job.id)
    elif job.attempt.launched_at:  # So that no later edit can reach it.
        await context.store.plans.add_missing(job, StoredPlan(attempt.plan), origins)
    return attempt


def _best_guess(config: Config, record: JobRecord, spec: str) -> tuple[OpenAttempt, list[Origin]]:
    redactor, cannot_launch, origins = Redactor(), None, []
    try:
        job = read_spec(config, record, spec)
        redactor = Redactor.for_settings(config, job, os.environ)
        draft = draft_plan(config, job, lifecycle.this_attempt(record))
        plan, origins = draft.plan, shown_origins(config, record, draft)
    except InvalidInput as error:
        plan, cannot_launch = _placeholder(record), reasons.cannot_launch(error)
    except Exception as error:
        plan, cannot_launch = _placeholder(record), reasons.internal_error(error)
    if plan.namespace != record.attempt.namespace:
        origins = []
    plan = replace(plan, name=record.attempt.name, namespace=record.attempt.namespace)
    redactor |= Redactor.for_plan(plan, os.environ)
    return OpenAttempt(record, plan, gang_of(plan), redactor, cannot_launch), origins


def _placeholder(record: JobRecord) -> Plan:
    executor = {"instances": record.attempt.instances}
    job = Job.model_validate({"main": "local:///unknown.py", "executor": executor})
    return make_plan(Config(), job, lifecycle.this_attempt(record))
