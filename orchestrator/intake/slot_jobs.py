"""Turns a slot into a job, which is checked as a submission by the schedule's owner is now."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import orjson

from orchestrator.access.identity import ANYONE, Grant
from orchestrator.errors import Forbidden
from orchestrator.intake.context import RequestContext
from orchestrator.intake.steps import plan_request
from orchestrator.intake.submitting import check_submission, stored_spec
from orchestrator.records import TURN, JobRecord
from orchestrator.schedules import reasons
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.spec import Job
from orchestrator.spec.schedules.slots import job_for_slot
from orchestrator.status import Trigger
from orchestrator.store.slot_writes import NewSlots
from simulator.rules.overlap import Overlap


class NoOwner(Forbidden):
    code = "no_owner"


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
    refusals = []
    for owner in await _grants_of_owner(context, schedule):
        as_owner = replace(context, caller=owner)
        try:
            request = await plan_request(as_owner, body)
        except Forbidden as refusal:
            refusals.append(refusal)
            continue
        waits_for = TURN if Overlap(schedule.overlap).takes_turns else ""
        fields = {"schedule": schedule.name, "slot": slot, "trigger": trigger}
        job = await check_submission(as_owner, request)
        job = job.model_copy(update=fields | {"waits_for": waits_for})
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


async def _grants_of_owner(context: RequestContext, schedule: ScheduleRecord) -> list[Grant]:
    """Return what the owner's valid tokens allow: the one that applied it, then the newest."""
    tokens, now = context.store.tokens, context.clock.now()
    if schedule.user is None:
        return [] if await tokens.exist() else [ANYONE]
    valid = [
        token.under(context.platform.config)
        for token in reversed(await tokens.all())
        if token.user == schedule.user
        and token.role != "viewer"
        and not (token.revoked_at or token.has_expired(now))
    ]
    return [*sorted(valid, key=lambda token: token.id != schedule.token_id)]
