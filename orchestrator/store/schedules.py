"""Schedules and their slots. Slots are recorded through the writer, with their jobs and events."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime

import orjson
import sqlalchemy as sa

from orchestrator.errors import Reason, TooMany
from orchestrator.records import JobRecord
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.spec.schedules.cron import EPOCH
from orchestrator.store import rows, schedule_rows, signals
from orchestrator.store.database import Database, Transaction
from orchestrator.store.schedule_rows import IS_NAMED, SCHEDULES, to_milliseconds, to_moment
from orchestrator.store.schema import jobs, schedules, slots
from orchestrator.store.slot_writes import WITH_JOBS, NewSlots
from orchestrator.store.writer import Insert, RecordSlots, Transition, Update, Writer

MAX_SCHEDULES = 100_000
_PAST_EVERY_SLOT = 2**62
_LIMIT = sa.bindparam("limit", type_=sa.Integer)
_NOW = sa.bindparam("now", type_=sa.BigInteger)

_BY_NAME = SCHEDULES.where(IS_NAMED)
_WITH_SPEC = _BY_NAME.add_columns(schedules.c.spec)
_PAGE = (
    SCHEDULES.where(schedules.c.name > sa.bindparam("after"))
    .order_by(schedules.c.name)
    .limit(_LIMIT)
)
_COUNT = sa.select(sa.func.count()).select_from(schedules)
_INSERT = schedules.insert()
_DELETE = schedules.delete().where(IS_NAMED)
_DUE = (
    sa.select(schedules.c.name)
    .where(schedules.c.due_at <= _NOW)
    .order_by(schedules.c.due_at)
    .limit(_LIMIT)
)
_NEXT_DUE = sa.select(sa.func.min(schedules.c.due_at)).where(schedules.c.due_at > _NOW)
_POSTPONE = schedule_rows.UPDATE.where(
    schedules.c.revision == sa.bindparam("at_revision"),
    schedules.c.next_slot == sa.bindparam("at_slot"),
)

_SLOTS = sa.select(slots.c.slot, slots.c.job_id, jobs.c.state, slots.c.status)
_JOB_OF_SLOT = (jobs.c.id == slots.c.job_id) & rows.IS_KEPT
_SLOT_PAGE = (
    _SLOTS.select_from(slots.outerjoin(jobs, _JOB_OF_SLOT))
    .where(slots.c.schedule == sa.bindparam("of"), slots.c.slot < sa.bindparam("before"))
    .order_by(slots.c.slot.desc())
    .limit(_LIMIT)
)
_others = slots.alias()
_OLDEST_RECENT = (
    sa.select(_others.c.slot)
    .where(_others.c.schedule == schedules.c.id)
    .order_by(_others.c.slot.desc())
    .limit(1)
    .offset(sa.bindparam("newer", type_=sa.Integer))
    .correlate(schedules)
    .scalar_subquery()
)
_IS_RECENT = (slots.c.schedule == schedules.c.id) & (
    slots.c.slot >= sa.func.coalesce(_OLDEST_RECENT, sa.literal_column(str(-_PAST_EVERY_SLOT)))
)
_RECENT = (
    _SLOTS.add_columns(schedules.c.name)
    .select_from(schedules.join(slots, _IS_RECENT).outerjoin(jobs, _JOB_OF_SLOT))
    .where(schedules.c.name.in_(sa.bindparam("names", expanding=True)))
    .order_by(slots.c.slot.desc())
)

# Given the schedule as it is inside the transaction, or None if there is none of that name.
Edit = Callable[[ScheduleRecord | None], ScheduleRecord]


class ScheduleStore:
    def __init__(self, database: Database, writer: Writer) -> None:
        self._database, self._writer = database, writer

    async def find(self, name: str) -> ScheduleRecord | None:
        found = await self._database.rows(_BY_NAME, named=name)
        return schedule_rows.to_schedule(found[0]) if found else None

    async def get(self, name: str) -> ScheduleRecord:
        if schedule := await self.find(name):
            return schedule
        raise schedule_rows.no_such_schedule(name)

    async def get_with_spec(self, name: str) -> tuple[ScheduleRecord, str]:
        """Return a schedule, and its job as it was applied."""
        for *row, spec in await self._database.rows(_WITH_SPEC, named=name):
            return schedule_rows.to_schedule(row), spec
        raise schedule_rows.no_such_schedule(name)

    async def list_schedules(self, limit: int, after: str = "") -> list[ScheduleRecord]:
        """Return schedules in the order of their names."""
        found = await self._database.rows(_PAGE, after=after, limit=limit)
        return list(map(schedule_rows.to_schedule, found))

    async def put(self, name: str, edit: Edit, spec: str | None = None) -> ScheduleRecord:
        """Create or change a schedule atomically. Without `spec`, its job stays as it is."""
        if spec:
            self._database.require_room()
        async with self._database.writing() as transaction:
            old = await _lock(transaction, name)
            if (new := edit(old)) is old:
                return new
            new = new.model_copy(update={"revision": old.revision + 1 if old else 0})
            columns = schedule_rows.schedule_columns(new) | ({"spec": spec} if spec else {})
            if old:
                await transaction.run(schedule_rows.UPDATE, named=name, **columns)
            else:
                await _require_room_for_another(transaction)
                await transaction.run(_INSERT, name=name, **columns)
            await self._database.publish(transaction, [signals.SCHEDULES])
        self._database.signals.send([signals.SCHEDULES])
        return new

    async def delete(self, name: str, check: Callable[[ScheduleRecord], None]) -> None:
        """Delete a schedule unless `check` raises. Retention deletes its slots."""
        async with self._database.writing() as transaction:
            if not (old := await _lock(transaction, name)):
                raise schedule_rows.no_such_schedule(name)
            check(old)
            await transaction.run(_DELETE, named=name)

    async def list_due(self, now: datetime, limit: int) -> list[str]:
        """Return the names of schedules that have a slot to deal with, the longest due first."""
        found = await self._database.rows(_DUE, now=to_milliseconds(now), limit=limit)
        return [name for (name,) in found]

    async def first_due_time(self, after: datetime = EPOCH) -> datetime | None:
        ((due,),) = await self._database.rows(_NEXT_DUE, now=to_milliseconds(after))
        return to_moment(due) if due else None

    async def postpone(self, schedule: ScheduleRecord, until: datetime, reason: Reason) -> None:
        """Record why the next slot can't start yet, unless the schedule has changed since."""
        await self._database.write(
            _POSTPONE,
            named=schedule.name,
            at_revision=schedule.revision,
            at_slot=to_milliseconds(schedule.next_slot),
            due_at=to_milliseconds(until),
            reason=orjson.dumps(asdict(reason)).decode(),
        )

    async def pass_slots(self, new: NewSlots, *, epoch: int) -> Sequence[SlotRecord]:
        """Record slots as skipped or missed, and return those that this has recorded."""
        recorded: Sequence[SlotRecord] = await self._writer.write(RecordSlots(new, epoch))
        return recorded

    def run_slot(
        self,
        new: NewSlots,
        job: JobRecord,
        spec: str,
        *,
        key: str | None = None,
        max_queued: float = math.inf,
        replaced: Mapping[str, Transition] | None = None,
        epoch: int | None = None,
    ) -> Awaitable[Sequence[SlotRecord]]:
        """Record one slot together with its job, and the changes to the jobs that it replaces.

        The result is empty if the slot has a job already, the idempotency key is taken, or what was
        decided is out of date. Jobs are queued in the order of the calls.
        """
        insert = Insert(job, spec, new.schedule.bundle, key, max_queued)
        updates = tuple(Update(*each, epoch) for each in (replaced or {}).items())
        return self._writer.write(RecordSlots(new, epoch, insert, updates))

    async def list_slots(
        self, schedule: ScheduleRecord, limit: int, before: int | None = None
    ) -> list[SlotRecord]:
        """Return slots, newest first. `before` is in milliseconds since 1970."""
        before = _PAST_EVERY_SLOT if before is None else before
        found = await self._database.rows(_SLOT_PAGE, of=schedule.id, before=before, limit=limit)
        return [schedule_rows.to_slot(*row) for row in found]

    async def recent_slots(self, names: Sequence[str], count: int) -> dict[str, list[SlotRecord]]:
        """Return the latest slots of each schedule that has any, newest first."""
        recent = defaultdict[str, list[SlotRecord]](list)
        found = await self._database.rows(_RECENT, names=names, newer=count - 1) if names else ()
        for *row, name in found:
            recent[name].append(schedule_rows.to_slot(*row))
        return dict(recent)

    async def slots_with_jobs(
        self, schedule: ScheduleRecord, first: datetime, last: datetime
    ) -> set[datetime]:
        span = {"first": to_milliseconds(first), "last": to_milliseconds(last)}
        found = await self._database.rows(WITH_JOBS, of=schedule.id, **span)
        return {to_moment(slot) for (slot,) in found}


async def _lock(transaction: Transaction, name: str) -> ScheduleRecord | None:
    """Take the lock of every write to a job, so that no slot is recorded during an edit."""
    await transaction.run(rows.LOCK_COUNTERS)
    found = await transaction.run(_BY_NAME, named=name)
    return schedule_rows.to_schedule(found[0]) if found else None


async def _require_room_for_another(transaction: Transaction) -> None:
    if (await transaction.run(_COUNT))[0][0] >= MAX_SCHEDULES:
        message = f"There are {MAX_SCHEDULES:,} schedules, which is the most that Berth keeps."
        raise TooMany(message, remedy="Delete some.", code="too_many_schedules")
