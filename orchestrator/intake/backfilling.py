"""Runs a schedule on request: now, or for the slots of a past range.

Such a job is never skipped, even in a pause. It waits its turn, unless `overlap` is `allow`.
"""

from __future__ import annotations

import asyncio
import itertools
from datetime import datetime

from orchestrator.errors import BerthError, Fault, InvalidInput
from orchestrator.intake.context import RequestContext
from orchestrator.intake.slot_jobs import prepare_slot, run_on_request, slot_of
from orchestrator.schedule_status import Backfill, Slot
from orchestrator.schedules.records import ScheduleRecord
from orchestrator.spec.parsers.filters import timestamp, with_end_of_day
from orchestrator.spec.schedules.cron import EPOCH, Timetable
from orchestrator.spec.schedules.slots import slot_text
from orchestrator.spec.validation import FaultCollector
from orchestrator.store.schedule_rows import MILLISECOND
from orchestrator.timing import all_of

MAX_BACKFILL = 1000
_PREPARED_AT_ONCE = 4  # Each takes a thread, which other requests need too.


async def run_now(context: RequestContext, name: str, key: str | None = None) -> tuple[Slot, bool]:
    """Queue a job whose slot is the present millisecond. Return it, and whether it is new.

    A repeat with the same idempotency key gives the first request's slot.
    """
    schedule, spec = await _controlled(context, name)
    slot = EPOCH + (context.clock.now() - EPOCH) // MILLISECOND * MILLISECOND
    key = key and context.own_key(f"{schedule.id}\n{key}")
    while True:
        if key and (found := await context.store.find_by_idempotency_key(key)):
            return slot_of(found[0]), False
        if slot.microsecond:  # The schedule's own slots are whole seconds.
            prepared = await prepare_slot(context, schedule, spec, slot, "manual")
            if await run_on_request(context, schedule, prepared, key):
                return prepared.slot, True
        slot += MILLISECOND


async def backfill(
    context: RequestContext, name: str, start: str, end: str, *, dry_run: bool = False
) -> Backfill:
    """Queue a job for each slot from `start` to `end`, inclusive, that has had none."""
    schedule, spec = await _controlled(context, name)
    now, started = context.clock.now(), list[Slot]()
    slots = await asyncio.to_thread(slots_between, schedule.timetable, start, end, now)
    done = await context.store.schedules.slots_with_jobs(schedule, slots[0], slots[-1])
    wanted = [slot for slot in slots if slot not in done]
    if dry_run:
        items = tuple(Slot(slot=slot, outcome="run", trigger="backfill") for slot in wanted)
        return Backfill(items=items, already_run=len(slots) - len(wanted))
    for first in range(0, len(wanted), _PREPARED_AT_ONCE):
        try:
            prepared = await all_of(
                prepare_slot(context, schedule, spec, slot, "backfill")
                for slot in wanted[first : first + _PREPARED_AT_ONCE]
            )
            recorded = await all_of(run_on_request(context, schedule, it) for it in prepared)
        except BerthError as error:
            if started:
                error.remedy += " The slots before this have jobs, and a repeat leaves those out."
            raise
        started += itertools.chain.from_iterable(recorded)
    return Backfill(items=tuple(started), already_run=len(slots) - len(started))


def slots_between(timetable: Timetable, start: str, end: str, now: datetime) -> list[datetime]:
    """Return the slots of a backfill, or raise InvalidInput.

    A time with no offset is in the schedule's zone, and a date stands for its whole day.
    """
    collector, first, last = FaultCollector(), now, now
    with collector.at("from"):
        first = timestamp(start, timetable.zone)
    with collector.at("to"):
        last = timestamp(with_end_of_day(end), timetable.zone)
    if collector.faults:
        raise InvalidInput(collector.faults)
    if first > last:
        raise _refusal("from", "This is after `to`.", "Swap them.")
    if first > now or first < EPOCH:
        raise _refusal("from", "This is not between 1970 and now.", "Give a time in the past.")
    slots = list(itertools.islice(timetable.between(first, last), MAX_BACKFILL + 1))
    if not slots:
        fix = f"The next is {slot_text(next(timetable.after(last)))}."
        raise _refusal("to", "The schedule has no slot in this range.", fix)
    if len(slots) > MAX_BACKFILL:
        problem = f"This range has more than {MAX_BACKFILL:,} slots, the most for one backfill."
        fix = f"End it at {slot_text(slots[-2])}, and go on from {slot_text(slots[-1])}."
        raise _refusal("to", problem, fix, "too_many_slots")
    if to_come := next((slot for slot in slots if slot > now), None):
        problem = f"The slot {slot_text(to_come)} is still to come."
        raise _refusal("to", problem, "End the range before it.")
    return slots


async def _controlled(context: RequestContext, name: str) -> tuple[ScheduleRecord, str]:
    context.caller.require_submitter()
    schedule, spec = await context.store.schedules.get_with_spec(name)
    context.caller.require_control(schedule)
    return schedule, spec


def _refusal(field: str, problem: str, fix: str, code: str | None = None) -> InvalidInput:
    return InvalidInput([Fault((field,), problem, fix)], code=code)
