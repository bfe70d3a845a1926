"""The part of the writer's transaction that records slots. Edits of schedules take its lock too.

Guarantees:
- A slot that has a job never gets another record, so it never gets another job.
- A schedule moves past a slot in the commit that records the slot.
- What the leader decided is dropped if the schedule has changed or moved on since it was read.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.store import schedule_rows
from orchestrator.store.database import Transaction
from orchestrator.store.schedule_rows import to_milliseconds
from orchestrator.store.schema import schedules, slots

_OF_SCHEDULE = slots.c.schedule == sa.bindparam("of")
_PLACES = sa.select(
    schedules.c.name, schedules.c.id, schedules.c.revision, schedules.c.next_slot
).where(schedules.c.name.in_(sa.bindparam("names", expanding=True)))
WITH_JOBS = sa.select(slots.c.slot).where(
    _OF_SCHEDULE,
    slots.c.slot.between(sa.bindparam("first"), sa.bindparam("last")),
    slots.c.job_id.is_not(None),
)
_DELETE = slots.delete().where(_OF_SCHEDULE, slots.c.slot == sa.bindparam("which"))
_INSERT = slots.insert()


@dataclass(frozen=True)
class NewSlots:
    """Slots to record, in order, of a schedule as it was read."""

    schedule: ScheduleRecord
    slots: Sequence[SlotRecord]
    next_slot: datetime | None = None  # Where the schedule goes on. None for a user's request.


@dataclass
class SlotWrites:
    _ids: dict[str, str] = field(default_factory=dict)  # By name, as are the next two.
    _places: dict[str, tuple[int, int]] = field(default_factory=dict)
    _moved: dict[str, datetime] = field(default_factory=dict)
    _with_jobs: set[tuple[str, int]] = field(default_factory=set)
    _rows: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)

    async def load(self, transaction: Transaction, writes: Sequence[NewSlots]) -> None:
        if not writes:
            return
        names = list({each.schedule.name for each in writes})
        for name, schedule_id, revision, next_slot in await transaction.run(_PLACES, names=names):
            self._ids[name], self._places[name] = schedule_id, (revision, next_slot)
        for each in writes:
            first, last = (to_milliseconds(each.slots[at].slot) for at in (0, -1))
            found = await transaction.run(WITH_JOBS, of=each.schedule.id, first=first, last=last)
            self._with_jobs |= {(each.schedule.id, slot) for (slot,) in found}

    def exists(self, schedule: ScheduleRecord) -> bool:
        return self._ids.get(schedule.name) == schedule.id

    def is_current(self, schedule: ScheduleRecord) -> bool:
        place = schedule.revision, to_milliseconds(schedule.next_slot)
        is_unmoved = self._places.get(schedule.name) == place and schedule.name not in self._moved
        return self.exists(schedule) and is_unmoved

    def without_jobs(self, new: NewSlots) -> list[SlotRecord]:
        """Return those of the slots that no job has been started for."""
        of = new.schedule.id
        return [it for it in new.slots if (of, to_milliseconds(it.slot)) not in self._with_jobs]

    def add(self, new: NewSlots, now: datetime) -> None:
        for slot in self.without_jobs(new):
            key = new.schedule.id, to_milliseconds(slot.slot)
            self._rows[key] = schedule_rows.slot_row(new.schedule, slot, now)
            if slot.job_id:
                self._with_jobs.add(key)
        if new.next_slot:
            self._moved[new.schedule.name] = new.next_slot

    async def save(self, transaction: Transaction) -> None:
        # A backfill takes the place of a slot that was skipped or missed.
        await transaction.run_for_each(_DELETE, [{"of": of, "which": it} for of, it in self._rows])
        await transaction.run_for_each(_INSERT, list(self._rows.values()))
        moves = [
            {"named": name, **schedule_rows.progress_columns(next_slot)}
            for name, next_slot in self._moved.items()
        ]
        await transaction.run_for_each(schedule_rows.UPDATE, moves)
