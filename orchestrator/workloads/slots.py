"""Lists the slots that a workload's schedules have in its window, up to a limit."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.errors import FieldPath
from orchestrator.spec.schedules.model import Schedule
from orchestrator.spec.validation import FaultCollector
from orchestrator.workloads.entry_jobs import EntryJob
from orchestrator.workloads.window import Window

MAX_SLOTS = 100_000


class ScheduleEntry(NamedTuple):
    """A job that has a schedule, and how long each of its runs takes."""

    job: EntryJob
    schedule: Schedule
    duration: float


def list_slots(
    entries: Mapping[str, ScheduleEntry],
    window: Window,
    length_path: FieldPath,
    collector: FaultCollector,
) -> dict[str, list[float]]:
    """Return the slots of each schedule that is not paused, or none if there are too many.

    `length_path` is the field or the flag that says where the window ends.
    """
    slots: dict[str, list[float]] = {}
    left = MAX_SLOTS
    for name, entry in entries.items():
        if entry.schedule.paused:
            continue
        slots[name] = list(itertools.islice(window.slots(entry.schedule.timetable), left + 1))
        if (left := left - len(slots[name])) < 0:
            most = max(slots, key=lambda it: len(slots[it]))
            problem = (
                f"The window has over {MAX_SLOTS:,} slots, the most for one replay. "
                f"{most!r} has at least {len(slots[most]):,}."
            )
            fix = f"Shorten the window with `{length_path[0]}`, or leave that schedule out."
            collector.refuse(entries[most].job.path, problem, fix)
            return {}
    if slots and left == MAX_SLOTS:
        upcoming = min(next(entries[it].schedule.timetable.after(window.last)) for it in slots)
        fix = f"The next is at {upcoming.astimezone(window.zone).isoformat()}."
        collector.warn(length_path, "No schedule has a slot in the window.", fix)
    return slots
