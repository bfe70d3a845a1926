"""Formats schedules and their slots for a terminal. Times are in the schedule's own zone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from orchestrator.cli import status_text
from orchestrator.schedule_status import NO_OWNER, ScheduleStatus, Slot
from orchestrator.spec.parsers.values import format_duration
from orchestrator.text_table import table


def schedule_text(schedule: ScheduleStatus) -> str:
    """Describe a schedule in words, with its next times."""
    catch_up = schedule.catch_up
    fields = {
        "name": schedule.name,
        "schedule": f"{schedule.description} ({schedule.cron})",
        "state": _state(schedule),
        "user": schedule.user,
        "queue": schedule.queue,
        "overlap": schedule.overlap,
        "catch up": catch_up if isinstance(catch_up, str) else format_duration(catch_up),
    }
    rows = [(name, value) for name, value in fields.items() if value]
    for index, slot in enumerate(schedule.next_slots):
        rows.append(("" if index else "next", _time(schedule, slot)))
    return table(rows)


def history_text(schedule: ScheduleStatus) -> str:
    """Describe a schedule's latest slots, and what else `show` adds to `schedule_text`."""
    return "\n\n".join(_history_parts(schedule))


def schedule_rows(schedules: Sequence[ScheduleStatus]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("NAME", "STATE", "QUEUE", "NEXT", "LAST", "SCHEDULE")]
    for each in schedules:
        upcoming = "-" if each.paused else _time(each, each.next_slots[0])
        last = _result(each.recent_slots[0]) if each.recent_slots else "-"
        rows.append((each.name, _state(each), each.queue, upcoming, last, each.description))
    return rows


def _history_parts(schedule: ScheduleStatus) -> Iterator[str]:
    notes = [
        (it.type, f"{_time(schedule, it.time)}  {it.user or ''}") for it in schedule.actions[-3:]
    ]
    yield table(notes + [("warning", warning) for warning in schedule.warnings])
    if schedule.reason:
        yield f"Its next job cannot start.\n{status_text.reason_text(schedule.reason)}"
    if not schedule.recent_slots:
        return
    rows = [("SLOT", "OUTCOME", "TRIGGER", "JOB", "RESULT")]
    for slot in schedule.recent_slots:
        result = slot.reason.code if slot.reason else slot.job_state or "-"
        when = _time(schedule, slot.slot)
        rows.append((when, slot.outcome, slot.trigger, slot.job_id or "-", result))
    yield table(rows)
    # Of each kind of reason, the newest.
    newest = {it.reason.code: it.reason for it in reversed(schedule.recent_slots) if it.reason}
    yield from map(status_text.reason_text, newest.values())


def _state(schedule: ScheduleStatus) -> str:
    if schedule.paused or not schedule.reason:
        return "paused" if schedule.paused else "active"
    return "blocked" if schedule.reason.code == NO_OWNER else "late"


def _result(slot: Slot) -> str:
    return slot.job_state or slot.outcome


def _time(schedule: ScheduleStatus, moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(schedule.time_zone)):%a %Y-%m-%d %H:%M:%S %Z}"
