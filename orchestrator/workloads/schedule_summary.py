"""Sums up what became of each schedule's slots, and finds when the most jobs waited."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from orchestrator.check.formatting import format_count, format_names
from orchestrator.spec.schedules.model import Schedule
from orchestrator.workloads.formatting import format_duration
from orchestrator.workloads.window import FROM_FLAG, TO_FLAG, Window
from simulator.replay import JobResult, Phase, Result

_WAITING = (Phase.QUEUED, Phase.STARVED)


@dataclass(frozen=True)
class ScheduleResult:
    """What became of one schedule's slots."""

    name: str
    schedule: Schedule
    jobs: Sequence[JobResult]
    skipped: Sequence[float]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The slots that ran, were skipped or were refused. A replaced one counts as run too."""
        outcomes = Counter(job.outcome.phase for job in self.jobs)
        return {
            "slots": len(self.jobs) + len(self.skipped),
            "run": len(self.jobs) - outcomes[Phase.REFUSED],
            "skipped": len(self.skipped),
            "replaced": outcomes[Phase.REPLACED],
            "refused": outcomes[Phase.REFUSED],
        }

    @cached_property
    def longest_wait(self) -> tuple[float, float] | None:
        """The longest wait and its slot. A job that never ran waited until its outcome."""
        waits = (
            (job.outcome.at - job.submitted if job.wait is None else job.wait, job.submitted)
            for job in self.jobs
            if job.outcome.phase is not Phase.REFUSED
        )
        return max(waits, key=lambda it: round(it[0], 3), default=None)


class Peak(NamedTuple):
    """The first stretch of time in which the most jobs waited."""

    start: float
    stop: float
    jobs: Sequence[JobResult]


class ScheduleSummary:
    """The parts of a replay's reports that only a workload with schedules has."""

    def __init__(self, result: Result, window: Window, schedules: Mapping[str, Schedule]) -> None:
        jobs, skipped = defaultdict(list), defaultdict(list)
        for job in result.jobs:
            jobs[job.schedule].append(job)
        for slot in result.skipped:
            skipped[slot.schedule].append(slot.at)
        results = (ScheduleResult(it, schedules[it], jobs[it], skipped[it]) for it in schedules)
        self.window, self.peak = window, _peak(result)
        self.schedules = sorted(results, key=lambda it: (-(it.longest_wait or (-1,))[0], it.name))
        self._end = result.end if result.jobs and not result.ending(Phase.STUCK) else None

    def to_json(self) -> dict[str, Any]:
        window, peak = self.window, self.peak
        return {
            "window": {
                "from": window.iso(0),
                "to": window.iso(window.last_second),
                "timeZone": window.zone.key,
            },
            "mostWaiting": peak
            and {
                "jobs": len(peak.jobs),
                "from": window.iso(peak.start),
                "to": window.iso(peak.stop),
            },
            "schedules": {each.name: self._schedule_json(each) for each in self.schedules},
        }

    def key_figures(self) -> Iterator[tuple[str, str]]:
        window, time = self.window, self.window.time_of_day
        yield "window", f"{FROM_FLAG} {window.iso(0)} {TO_FLAG} {window.iso(window.last_second)}"
        yield "time zone", window.zone.key
        totals = self._totals()
        slots = totals.pop("slots")
        yield "slots", f"{slots:,}: " + ", ".join(f"{n:,} {name}" for name, n in totals.items())
        if peak := self.peak:
            names = format_names(list(dict.fromkeys(job.name for job in peak.jobs)))
            when = f"from {time(peak.start)} to {time(peak.stop)}"
            yield "most waiting", f"{format_count(len(peak.jobs), 'job')}, {when}: {names}"
        if self._end is not None:
            yield "last ends", time(self._end)

    def table(self) -> list[list[str]]:
        """Return the headings, and then a row for each schedule, with the longest wait first."""
        counted, time = list(self._totals()), self.window.time_of_day
        rows = [["schedule", "overlap", *counted, "longest wait", "first skipped"]]
        for each in self.schedules:
            counts = [f"{each.counts[name]:,}" for name in counted]
            counts[0] = "paused" if each.schedule.paused else counts[0]
            longest = each.longest_wait
            wait = f"{format_duration(longest[0])} ({time(longest[1])})" if longest else "-"
            skipped = time(each.skipped[0]) if each.skipped else "-"
            rows.append([each.name, each.schedule.overlap, *counts, wait, skipped])
        return rows

    def _totals(self) -> dict[str, int]:
        totals = Counter[str]()
        for each in self.schedules:
            totals.update(each.counts)
        return {name: count for name, count in totals.items() if count or name != "refused"}

    def _schedule_json(self, each: ScheduleResult) -> dict[str, Any]:
        schedule, longest = each.schedule, each.longest_wait
        return {
            "cron": schedule.cron,
            "timeZone": schedule.time_zone,
            "overlap": str(schedule.overlap),
            "paused": bool(schedule.paused),
            **each.counts,
            "longestWaitSeconds": longest and round(longest[0], 3),
            "longestWaitSlot": longest and self.window.iso(longest[1]),
            "skippedSlots": list(map(self.window.iso, each.skipped)),
        }


def _peak(result: Result) -> Peak | None:
    """Find when the most jobs were queued, or had pods with no place."""
    waits = [
        (change.at, following.at, job)
        for job in result.jobs
        for change, following in itertools.pairwise(job.timeline)
        if change.phase in _WAITING
    ]
    waits += [(result.end, float("inf"), job) for job in result.ending(Phase.STUCK)]
    steps = Counter[float]()
    for start, stop, _ in waits:
        steps[start] += 1
        steps[stop] -= 1
    if not (times := sorted(at for at, step in steps.items() if step)):
        return None
    levels = list(itertools.accumulate(steps[at] for at in times))
    index = levels.index(max(levels))
    at = times[index]
    jobs = [job for start, stop, job in waits if start <= at < stop]
    return Peak(at, min(times[index + 1], result.end), jobs)
