"""Converts between the records of schedules and slots and the rows that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.errors import NotFound
from orchestrator.schedules.records import ScheduleRecord, SlotRecord
from orchestrator.spec.schedules.cron import EPOCH
from orchestrator.store.schema import schedules

MILLISECOND = timedelta(milliseconds=1)

IS_NAMED = schedules.c.name == sa.bindparam("named")
SCHEDULES = sa.select(
    schedules.c.status,
    schedules.c.revision,
    schedules.c.next_slot,
    schedules.c.restored_at,
    schedules.c.reason,
)
UPDATE = schedules.update().where(IS_NAMED)
_NOT_IN_STATUS = {"revision", "next_slot", "restored_at", "reason", "next_slots", "recent_slots"}


def to_milliseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MILLISECOND


def to_moment(milliseconds: int) -> datetime:
    return EPOCH + milliseconds * MILLISECOND


def to_schedule(row: Sequence[Any]) -> ScheduleRecord:
    status, revision, next_slot, restored_at, reason = row
    progress = {
        "revision": revision,
        "nextSlot": to_moment(next_slot),
        "restoredAt": restored_at and to_moment(restored_at),
        "reason": reason and orjson.loads(reason),
    }
    return ScheduleRecord.model_validate(orjson.loads(status) | progress)


def schedule_columns(schedule: ScheduleRecord) -> dict[str, Any]:
    return {
        "id": schedule.id,
        "revision": schedule.revision,
        "bundle": schedule.bundle,
        "status": schedule.model_dump_json(exclude=_NOT_IN_STATUS),
        **progress_columns(schedule.next_slot),
    }


def progress_columns(next_slot: datetime) -> dict[str, Any]:
    milliseconds = to_milliseconds(next_slot)
    return {"next_slot": milliseconds, "due_at": milliseconds, "reason": None}


def slot_row(schedule: ScheduleRecord, slot: SlotRecord, now: datetime) -> dict[str, Any]:
    return {
        "schedule": schedule.id,
        "slot": to_milliseconds(slot.slot),
        "job_id": slot.job_id,
        "recorded_at": now.timestamp(),
        "status": slot.model_dump_json(include={"outcome", "reason", "trigger"}),
    }


def to_slot(slot: int, job_id: str | None, job_state: str | None, status: str) -> SlotRecord:
    columns = {"slot": to_moment(slot), "jobId": job_id, "jobState": job_state}
    return SlotRecord.model_validate(orjson.loads(status) | columns)


def no_such_schedule(name: str) -> NotFound:
    remedy = "`berth schedule list` shows their names."
    return NotFound(f"There is no schedule {name!r}.", remedy=remedy)
