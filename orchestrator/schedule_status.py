"""Schedules and their slots, as the API sends them and the client returns them."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from orchestrator.api_model import ApiModel
from orchestrator.errors import Reason
from orchestrator.status import Action, State, Trigger

Outcome = Literal["run", "skipped", "missed"]
NO_OWNER = "no_owner"


class Slot(ApiModel):
    """One time at which a schedule was due, and what came of it."""

    slot: datetime
    outcome: Outcome
    job_id: str | None = None
    job_state: State | None = None  # None once retention has deleted the job.
    reason: Reason | None = None  # Why it was skipped or missed.
    trigger: Trigger = "cron"


class ScheduleStatus(ApiModel):
    """A schedule, with its next times and its latest slots."""

    name: str
    user: str | None = None  # Who last applied it. Its jobs are theirs.
    queue: str
    cron: str
    time_zone: str
    overlap: str
    catch_up: float | Literal["latest"]  # In seconds.
    description: str = ""  # `cron` and `time_zone` in words.
    paused: bool = False
    next_slots: tuple[datetime, ...] = ()
    recent_slots: tuple[Slot, ...] = ()  # Newest first.
    reason: Reason | None = None  # Why a slot that is due has not started, or why none can.
    warnings: tuple[str, ...] = ()
    created_at: datetime
    actions: tuple[Action, ...] = ()


class Backfill(ApiModel):
    """What a backfill did."""

    items: tuple[Slot, ...]  # The slots that it started a job for, oldest first.
    already_run: int = 0  # The slots in its range that had a job already.


class MissedSlots(ApiModel):
    """The event of slots in a row that were missed for one reason. `slot` is the last of them."""

    id: int
    time: datetime
    schedule: str
    user: str | None = None
    queue: str
    outcome: Literal["missed"] = "missed"
    slot: datetime
    first_slot: datetime
    count: int
    reason: Reason
