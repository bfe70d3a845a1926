"""Turns a slot into a job, which is checked as a submission by the schedule's owner is now."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import orjson

from orchestrator.access.identity import Grant
from orchestrator.errors import Forbidden
from orchestrator.intake.context import RequestContext
from orchestrator.intake.steps import plan_request
from orchestrator.intake.submitting import check_submission, stored_spec
from orchestrator.records import JobRecord
from orchestrator.schedule_status import NO_OWNER
from orchestrator.schedules import reasons
from orchestrator.schedules.owners import grants_of_owner
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.spec import Job
from orchestrator.spec.schedules.slots import job_for_slot
from orchestrator.status import Trigger
from orchestrator.store.slot_writes import NewSlots


class NoOwner(Forbidden):
    code = NO_OWNER


@dataclass(frozen=True)
class SlotJob:
    """A slot and its job, ready to be recorded together."""

    slot: SlotRecord
    job: JobRecord
    spec: str
    owner: Grant


async def prepare_slot(
    context: RequestContext, schedule: ScheduleRecord, spec: str, slot: datetime, trigger: Trigger
) -> SlotJob:
    """Return the slot's job, or raise BerthError. The context's caller lends it no rights."""
    body = await asyncio.to_thread(_body, spec, slot)
    refusals, tokens = [], await context.store.tokens.all()
    for grant in grants_of_owner(schedule, tokens, context.clock.now()):
        owner = grant.under(context.platform.config)
        as_owner = replace(context, caller=owner)
        try:
            request = await plan_request(as_owner, body)
        except Forbidden as refusal:
            refusals.append(refusal)
            continue
        fields = {"schedule": schedule.name, "slot": slot, "trigger": trigger}
        job = await check_submission(as_owner, request)
        job = job.model_copy(update=fields | {"waits_for": schedule.first_wait})
        if trigger != "cron":
            job = job.with_action(context.action("run" if trigger == "manual" else trigger))
        return SlotJob(slot_of(job), job, stored_spec(request.document.job), owner)
    reason = reasons.no_owner(schedule)
    raise refusals[0] if refusals else NoOwner(reason.message, remedy=reason.remedy)


def slot_of(job: JobRecord) -> SlotRecord:
    assert job.slot
    assert job.trigger
    return SlotRecord(
        slot=job.slot, outcome="run", job_id=job.id, job_state=job.state, trigger=job.trigger
    )


def run_on_request(
    context: RequestContext, schedule: ScheduleRecord, prepared: SlotJob, key: str | None = None
) -> Awaitable[Sequence[SlotRecord]]:
    """Record a slot that a user asked for. The schedule's own next slot stays as it is."""
    new, most = NewSlots(schedule, [prepared.slot]), context.platform.config.max_queued
    return context.store.schedules.run_slot(
        new, prepared.job, prepared.spec, key=key, max_queued=most
    )


def _body(spec: str, slot: datetime) -> bytes:
    return orjson.dumps(job_for_slot(Job.model_validate_json(spec), slot).to_json())
