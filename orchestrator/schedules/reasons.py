"""Why a slot was skipped or missed, why it is late, and why a schedule's job waits."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from orchestrator.errors import BerthError, Reason
from orchestrator.schedule_status import NO_OWNER
from orchestrator.schedules.records import ScheduleRecord
from orchestrator.spec.parsers.values import format_duration
from orchestrator.spec.schedules.slots import slot_text


def paused(schedule: ScheduleRecord) -> Reason:
    pause = next((it for it in reversed(schedule.actions) if it.type == "pause"), None)
    by = f" by {pause.user}" if pause and pause.user else ""
    remedy = f"`berth schedule resume {shlex.quote(schedule.name)}` ends a pause."
    return Reason("paused", f"The schedule was paused{by}.", remedy)


def restored() -> Reason:
    return Reason(
        "database_restored",
        "The database has gone back to a state from before this slot, which may have run.",
        "Check its output.",
    )


def too_late(schedule: ScheduleRecord) -> Reason:
    """Say that a slot could not start in time, with the obstacle if one is on record."""
    if isinstance(schedule.catch_up, str):
        limit, remedy = "before the next was due", "A duration in `catchUp` runs such slots too."
    else:
        limit = f"within its `catchUp` of {format_duration(schedule.catch_up)}"
        remedy = "A longer `catchUp` runs such slots unasked."
    late = f"This slot could not start {limit}."
    if obstacle := schedule.reason:
        told = obstacle.with_text(before=f"{late} ")
        return Reason("too_late", told.message, remedy, told.private_message)
    return Reason("too_late", f"{late} No server was leading, or it was behind.", remedy)


def overlap(unfinished: Sequence[str]) -> Reason:
    message = f"The job {unfinished[0]} had not ended"
    if waiting := len(unfinished) - 1:
        message += f", and {waiting:,} more waited behind it"
    remedy = "Make the job faster or the schedule sparser, or choose another `overlap`."
    return Reason("overlap", f"{message}.", remedy)


def replaced() -> Reason:
    message = "A later slot was due already, and would have replaced this one at once."
    return Reason("overlap", message, "With `overlap: queue`, each would run in turn.")


def refused(error: BerthError) -> Reason:
    """Say that the slot's job was refused. The error may quote the job, so it is private."""
    refusal = "Berth refused this slot's job."
    return Reason(
        error.code,
        f"{refusal} Its owner and admins can read why.",
        "Mend the cause, and apply the schedule again if it must change.",
        f"{refusal} {error.private_message or error.message} {error.remedy}",
    )


def no_place(error: BerthError) -> Reason:
    """Say that a slot waits for nodes. The error may quote the job, so it is private."""
    summary = "No node of the cluster, as it is now, could take the job's pods."
    remedy = "Bring its nodes back, or change the job. `berth check` says what would do."
    return Reason(error.code, summary, remedy, f"{summary} {error.message}")


def no_owner(schedule: ScheduleRecord) -> Reason:
    message = "The schedule was applied before the server had tokens, so it has no owner."
    remedy = "An admin can apply it again, or delete it for another user to apply."
    if schedule.user:
        message = f"The schedule's owner, {schedule.user}, has no valid token that may submit jobs."
        remedy = f"Give them one. Or else {remedy.lower()}"
    return Reason(NO_OWNER, message, remedy)


def waiting_for_turn(schedule: str, ahead: str) -> Reason:
    return Reason(
        "schedule_turn",
        f"The schedule {schedule} runs one job at a time, and {ahead} has not ended.",
        "This one starts in its turn. With `overlap: allow`, they would run together.",
    )


def with_backfill(reason: Reason, schedule: ScheduleRecord, slots: Sequence[datetime]) -> Reason:
    """Add the command that would run these slots, which the reason is about."""
    span = f"--from {slot_text(slots[0])} --to {slot_text(slots[-1])}"
    command = f"`berth schedule backfill {shlex.quote(schedule.name)} {span}`"
    return replace(reason, remedy=f"{reason.remedy} {command} runs what had no job.")
