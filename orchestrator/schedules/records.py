"""What Berth stores of a schedule. The fields of these records are a stored format."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from orchestrator.api_model import ApiModel
from orchestrator.records import ACTIONS_KEPT, TURN, StoredReason
from orchestrator.schedule_status import MissedSlots, ScheduleStatus, Slot
from orchestrator.spec.schedules.cron import Timetable
from orchestrator.status import Action
from simulator.rules.overlap import Overlap


class SlotRecord(Slot):
    reason: StoredReason | None = None


class PastTimetable(ApiModel):
    """The times that a schedule had until an edit. It is kept while slots of it are due."""

    cron: str
    time_zone: str
    until: datetime


class ScheduleRecord(ScheduleStatus):
    id: str
    token_id: str | None = None  # Of the token that applied it.
    manifest_namespace: str | None = None  # Of a ScheduledSparkApplication that names one.
    bundle: str | None = None
    is_paused_by_file: bool = False
    resumed_at: datetime | None = None
    past_timetables: tuple[PastTimetable, ...] = ()  # Oldest first.
    revision: int = 0  # What was decided on one is not recorded under another.
    next_slot: datetime  # The first that is not on record.
    restored_at: datetime | None = None  # When the database last went back to an earlier state.
    reason: StoredReason | None = None

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.cron, self.time_zone)

    @property
    def first_wait(self) -> str:
        """The `waits_for` of a new job of this schedule."""
        return TURN if Overlap(self.overlap).takes_turns else ""

    def unrecorded_slots(self) -> Iterator[datetime]:
        """Yield the slots from `next_slot` on, each by the timetable that was in force then."""
        yield (moment := self.next_slot)
        for past in self.past_timetables:
            slots = Timetable(past.cron, past.time_zone).after(moment)
            yield from itertools.takewhile(past.until.__ge__, slots)
            moment = max(moment, past.until)
        yield from self.timetable.after(moment)

    def with_action(self, action: Action, **changes: Any) -> ScheduleRecord:
        actions = (*self.actions, action)[-ACTIONS_KEPT:]
        return self.model_copy(update={"actions": actions, **changes})


def missed_event(
    event_id: int, now: datetime, schedule: ScheduleRecord, slots: Sequence[SlotRecord]
) -> MissedSlots:
    """Return the event of slots that were missed for one reason."""
    assert slots[0].reason
    return MissedSlots(
        id=event_id,
        time=now,
        schedule=schedule.name,
        user=schedule.user,
        queue=schedule.queue,
        slot=slots[-1].slot,
        first_slot=slots[0].slot,
        count=len(slots),
        reason=slots[0].reason,
    )
