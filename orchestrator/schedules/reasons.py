"""Why a slot was skipped or missed, why it is late, and why a schedule's job waits."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from orchestrator.errors import BerthError, Reason
from orchestrator.schedules.records import ScheduleRecord
from orchestrator.spec.parsers.values import format_duration


def paused(schedule: ScheduleRecord) -> Reason:
    pause = next((it for it in reversed(schedule.actions) if it.type == "pause"), None)
    by = f" by {pause.user}" if pause and pause.user else ""
    remedy = f"`berth schedule resume {shlex.quote(schedule.name)}` ends a pause."
    return Reason("paused", f"The schedule was paused{by}.", f"{remedy} {_backfill(schedule)}")


def restored(schedule: ScheduleRecord) -> Reason:
    return Reason(
        "database_restored",
        "The database has gone back to a state from before this slot, which may have run.",
        f"Check its output. {_backfill(schedule)}",
    )


def too_late(schedule: ScheduleRecord) -> Reason:
    """Say that a slot could not start in time, with the obstacle if one is on record."""
    if isinstance(schedule.catch_up, str):
        limit, remedy = "before the next was due", _backfill(schedule)
    else:
        limit = f"within its `catchUp` of {format_duration(schedule.catch_up)}"
        remedy = f"{_backfill(schedule)} A longer `catchUp` runs such slots unasked."
    late = f"This slot could not start {limit}."
    if obstacle := schedule.reason:
        told = obstacle.with_text(before=f"{late} ")
        return Reason("too_late", told.message, remedy, told.private_message)
    return Reason("too_late", f"{late} No server was leading, or it was behind.", remedy)


def overlap(schedule: ScheduleRecord, unfinished: Sequence[str]) -> Reason:
    message = f"The job {unfinished[0]} had not ended"
    if waiting := len(unfinished) - 1:
        message += f", and {waiting:,} more waited behind it"
    remedy = "Make the job faster or the schedule sparser, or choose another `overlap`."
    return Reason("overlap", f"{message}.", f"{remedy} {_backfill(schedule)}")


def replaced(schedule: ScheduleRecord) -> Reason:
    message = "A later slot was due already, and would have replaced this one at once."
    return Reason("overlap", message, _backfill(schedule))


def refused(schedule: ScheduleRecord, error: BerthError) -> Reason:
    """Say that the slot's job was refused. The error may quote the job, so it is private."""
    refusal = "Berth refused this slot's job."
    return Reason(
        error.code,
        f"{refusal} Its owner and admins can read why.",
        f"Mend the cause, and apply the schedule again if it must change. {_backfill(schedule)}",
        f"{refusal} {error.private_message or error.message} {error.remedy}",
    )


def no_owner(schedule: ScheduleRecord) -> Reason:
    if schedule.user is None:
        message = "The schedule was applied before the server had tokens, so it has no owner."
        return Reason("no_owner", message, f"Apply it again, with a token. {_backfill(schedule)}")
    return Reason(
        "no_owner",
        f"The schedule's owner, {schedule.user}, has no valid token that may submit jobs.",
        f"Give them one, or apply the schedule as another user. {_backfill(schedule)}",
    )


def waiting_for_turn(schedule: str, ahead: str) -> Reason:
    return Reason(
        "schedule_turn",
        f"The schedule {schedule} runs one job at a time, and {ahead} has not ended.",
        "This one starts in its turn. With `overlap: allow`, they would run together.",
    )


def _backfill(schedule: ScheduleRecord) -> str:
    name = shlex.quote(schedule.name)
    return f"`berth schedule backfill {name} --from TIME --to TIME` runs slots that had no job."
