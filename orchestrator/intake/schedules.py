"""Applies, shows, pauses, resumes and deletes schedules."""

from __future__ import annotations

import asyncio
import itertools
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime

import structlog

from orchestrator.access.identity import Grant, Token
from orchestrator.errors import InvalidInput, Reason
from orchestrator.intake.context import RequestContext
from orchestrator.intake.steps import PlannedRequest, plan_request
from orchestrator.intake.submitting import check_submission, stored_spec
from orchestrator.records import JobRecord
from orchestrator.schedule_status import ScheduleStatus, Slot
from orchestrator.scheduler import lifecycle
from orchestrator.schedules import edits, reasons
from orchestrator.schedules.owners import grants_of_owner
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.spec import Job
from orchestrator.store.schedule_rows import no_such_schedule
from orchestrator.timing import all_of

NEXT_SLOTS = 5
RECENT_SLOTS = 20
MAX_NAME_CHARACTERS = 253
log = structlog.get_logger()


async def apply_schedule(
    context: RequestContext, name: str, body: bytes, *, dry_run: bool = False
) -> tuple[ScheduleRecord, bool]:
    """Create or replace a schedule, as the caller's. Return it, and whether it is new.

    The job of its next slot is checked as a submission would be.
    """
    caller, store = context.caller, context.store
    request = await plan_request(context, body, schedule_name=name)
    with request.document.locating():
        template = _template_of(request, name)
    job, action = await check_submission(context, request), context.action("apply")
    template = template.model_copy(update={"queue": job.queue})  # The default queue may change.
    new = await asyncio.to_thread(_new_record, caller, template, job, action.time)
    paused = template.schedule.paused if template.schedule else None

    def edit(old: ScheduleRecord | None) -> ScheduleRecord:
        warnings = new.warnings
        if old:
            caller.require_control(old)
            if old.user not in (None, caller.user):
                taken = f"It was {old.user}'s, and its jobs now run with {caller.user}'s rights."
                warnings += (taken,)
        edited = new.model_copy(update={"warnings": warnings})
        return edits.applied(old, edited, action, paused=paused)

    if dry_run:
        return edit(await store.schedules.find(name)), False
    stored = await store.schedules.put(name, edit, stored_spec(template))
    log.info("schedule changed", schedule=name, action="apply", by=caller.user)
    if stored.overlap == "allow":
        waiting = await store.turns.list_waiting(name)
        await all_of(store.update_job(job_id, lifecycle.take_turn) for job_id in waiting)
    return stored, stored.id == new.id


async def set_schedule_paused(
    context: RequestContext, name: str, *, is_paused: bool
) -> ScheduleRecord:
    """Have a schedule skip its slots, or run them again. Its unfinished jobs carry on."""
    context.caller.require_submitter()
    action = context.action("pause" if is_paused else "resume")

    def edit(old: ScheduleRecord | None) -> ScheduleRecord:
        if not old:
            raise no_such_schedule(name)
        context.caller.require_control(old)
        return edits.with_paused(old, action, paused=is_paused)

    schedule = await context.store.schedules.put(name, edit)
    log.info("schedule changed", schedule=name, action=action.type, by=context.caller.user)
    return schedule


async def delete_schedule(context: RequestContext, name: str) -> ScheduleStatus:
    """Delete a schedule and its slots, and return it as it was. Its unfinished jobs carry on."""
    context.caller.require_submitter()
    (status,) = await describe_schedules(context, [await context.store.schedules.get(name)])
    await context.store.schedules.delete(name, context.caller.require_control)
    log.info("schedule changed", schedule=name, action="delete", by=context.caller.user)
    return status.model_copy(update={"next_slots": ()})


async def describe_schedules(
    context: RequestContext, schedules: Sequence[ScheduleRecord]
) -> list[ScheduleStatus]:
    """Return the schedules as the caller may see them, with their next and their latest slots."""
    names, now = [each.name for each in schedules], context.clock.now()
    recent = await context.store.schedules.recent_slots(names, RECENT_SLOTS)
    tokens = await context.store.tokens.all()

    def describe(schedule: ScheduleRecord) -> ScheduleStatus:
        if not grants_of_owner(schedule, tokens, now):  # So that it shows before a slot is missed.
            schedule = schedule.model_copy(update={"reason": reasons.no_owner(schedule)})
        return _status(context.caller, schedule, recent, now)

    return await asyncio.to_thread(lambda: list(map(describe, schedules)))


def slot_as_seen_by(caller: Grant, schedule: ScheduleRecord, slot: SlotRecord) -> Slot:
    return Slot(**{**dict(slot), "reason": _reason_for(caller, schedule, slot.reason)})


def _reason_for(caller: Grant, schedule: ScheduleRecord, reason: Reason | None) -> Reason | None:
    return reason.for_owner() if reason and caller.may_read(schedule) else reason


def _status(
    caller: Grant, schedule: ScheduleRecord, recent: Mapping[str, list[SlotRecord]], now: datetime
) -> ScheduleStatus:
    fields = {name: getattr(schedule, name) for name in ScheduleStatus.model_fields}
    fields["reason"] = _reason_for(caller, schedule, schedule.reason)
    slots = recent.get(schedule.name, ())
    fields["next_slots"] = tuple(itertools.islice(schedule.timetable.after(now), NEXT_SLOTS))
    fields["recent_slots"] = tuple(slot_as_seen_by(caller, schedule, slot) for slot in slots)
    return ScheduleStatus(**fields)


def _template_of(request: PlannedRequest, name: str) -> Job:
    if not (template := request.template):
        fix = 'Add `schedule: {cron: "30 2 * * *"}`. To run it once, submit it.'
        raise InvalidInput.of("This job has no schedule.", fix, path=("schedule",))
    if template.name != name:
        problem = f"The request is for the schedule {name!r}."
        raise InvalidInput.of(problem, "Make the two names the same.", path=("name",))
    if len(name) > MAX_NAME_CHARACTERS or name.strip() in ("", ".", ".."):
        fix = f"Use 1 to {MAX_NAME_CHARACTERS} characters, and more than dots or spaces."
        raise InvalidInput.of("A schedule can't have this name.", fix, path=("name",))
    return template


def _new_record(caller: Grant, template: Job, job: JobRecord, now: datetime) -> ScheduleRecord:
    assert template.schedule
    schedule, timetable = template.schedule, template.schedule.timetable
    return ScheduleRecord(
        id=f"s{secrets.token_hex(8)}",
        name=job.name,
        user=caller.user,
        token_id=caller.id if isinstance(caller, Token) else None,
        queue=job.queue,
        manifest_namespace=template.namespace if template.written_as != "Job" else None,
        bundle=template.bundle,
        cron=schedule.cron,
        time_zone=schedule.time_zone,
        overlap=schedule.overlap,
        catch_up=schedule.catch_up,
        description=timetable.describe(),
        next_slot=next(timetable.after(now)),
        warnings=job.warnings,
        created_at=now,
    )
