"""Decides what becomes of the slots of a schedule that are due."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.errors import Reason
from orchestrator.schedule_status import Outcome
from orchestrator.schedules import reasons
from orchestrator.schedules.records import ScheduleRecord
from simulator.rules.overlap import Overlap

MOST_SLOTS_A_STEP = 1000
# With `catchUp: 0s`, since every slot is reached a moment after its time.
ON_TIME = timedelta(seconds=10)


@dataclass(frozen=True)
class Step:
    """One slot to run, or some in a row that are skipped or missed for one reason."""

    slots: tuple[datetime, ...]
    outcome: Outcome
    reason: Reason | None
    next_slot: datetime


def next_step(schedule: ScheduleRecord, now: datetime, unfinished: Sequence[str]) -> Step | None:
    """Return the step for the oldest slots that are due, if any is.

    `unfinished` are the ids of the schedule's jobs that have not ended, apart from backfills.
    """
    slots, decided, next_slot = list[datetime](), None, schedule.next_slot
    for slot, following in itertools.pairwise(schedule.unrecorded_slots()):
        if slot > now:
            break
        outcome, reason = _outcome_of(schedule, slot, now, unfinished, is_latest=following > now)
        if decided and decided != (outcome, reason):
            break
        slots.append(slot)
        decided, next_slot = (outcome, reason), following
        if outcome == "run" or len(slots) == MOST_SLOTS_A_STEP:
            break
    return Step(tuple(slots), *decided, next_slot) if decided else None


def _outcome_of(
    schedule: ScheduleRecord,
    slot: datetime,
    now: datetime,
    unfinished: Sequence[str],
    *,
    is_latest: bool,
) -> tuple[Outcome, Reason | None]:
    overlap, catch_up = Overlap(schedule.overlap), schedule.catch_up
    if schedule.paused or (schedule.resumed_at and slot <= schedule.resumed_at):
        return "skipped", reasons.paused(schedule)
    if schedule.restored_at and slot <= schedule.restored_at:
        return "missed", reasons.restored()
    if isinstance(catch_up, str):
        is_too_late = not is_latest
    else:
        is_too_late = now - slot > (timedelta(seconds=catch_up) or ON_TIME)
    if is_too_late:
        return "missed", reasons.too_late(schedule)
    if overlap.skips(len(unfinished), keeps_only_latest=isinstance(catch_up, str)):
        return "skipped", reasons.overlap(unfinished)
    if overlap is Overlap.REPLACE and not is_latest:
        return "skipped", reasons.replaced()
    return "run", None
