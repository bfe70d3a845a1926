"""The changes that users make to a schedule. Each takes effect at once, and loses no due slot."""

from __future__ import annotations

from datetime import datetime

from orchestrator.errors import Conflict
from orchestrator.schedules.records import PastTimetable, ScheduleRecord
from orchestrator.status import Action


def applied(
    old: ScheduleRecord | None, new: ScheduleRecord, action: Action, *, paused: bool | None
) -> ScheduleRecord:
    """Return `new` with the history of the schedule that it replaces.

    `paused` is what the file says. If it says nothing, only a pause by an earlier file ends.
    """
    if old:
        _refuse_namesake(old, new)
        kept = ("id", "created_at", "actions", "paused", "resumed_at", "restored_at")
        history = {name: getattr(old, name) for name in kept}
        new = new.model_copy(update=history | _due_slots(old, new, action.time))
        paused = False if paused is None and old.is_paused_by_file else paused
    new = new.with_action(action, is_paused_by_file=bool(paused))
    return new if paused is None else with_paused(new, action, paused=paused)


def with_paused(schedule: ScheduleRecord, by: Action, *, paused: bool) -> ScheduleRecord:
    if schedule.paused == paused:
        return schedule
    action = by.model_copy(update={"type": "pause" if paused else "resume"})
    resumed_at = schedule.resumed_at if paused else by.time
    return schedule.with_action(action, paused=paused, resumed_at=resumed_at, reason=None)


def _due_slots(old: ScheduleRecord, new: ScheduleRecord, now: datetime) -> dict[str, object]:
    """Return the fields by which the slots that were due before an edit stay so."""
    is_same = old.timetable == new.timetable
    if old.next_slot > now and not is_same:
        return {}
    past = [each for each in old.past_timetables if each.until >= old.next_slot]
    if not is_same:
        past.append(PastTimetable(cron=old.cron, time_zone=old.time_zone, until=now))
    return {"next_slot": old.next_slot, "past_timetables": tuple(past)}


def _refuse_namesake(old: ScheduleRecord, new: ScheduleRecord) -> None:
    """Refuse what in Kubernetes is another object, since it would end the first in silence."""
    namespaces = {old.manifest_namespace, new.manifest_namespace}
    if len(namespaces) > 1 and None not in namespaces:
        raise Conflict(
            f"The schedule {old.name} is that of a manifest in the namespace "
            f"{old.manifest_namespace}, and Berth's schedules have one set of names.",
            remedy="Give this one another name. To move the first, delete it and apply this.",
            code="name_taken",
        )
