"""The window in which a workload's schedules run, and a replay's seconds as times of day."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from orchestrator.spec.parsers.filters import timestamp, with_end_of_day
from orchestrator.spec.schedules.cron import Timetable
from orchestrator.spec.validation import FaultCollector, InvalidValue

DEFAULT_LENGTH = 24 * 3600
FROM_FLAG, TO_FLAG = "--from", "--to"
_SECOND = timedelta(seconds=1)
_YEARS = range(1970, 3000)


@dataclass(frozen=True)
class Window:
    """The whole seconds from `first` to `last`, inclusive, and the zone that reports use.

    Both are in UTC. `first` is second 0 of the replay.
    """

    first: datetime
    last: datetime
    zone: ZoneInfo

    def slots(self, timetable: Timetable) -> Iterator[float]:
        """Yield a schedule's slots in the window, as seconds of the replay."""
        slots = timetable.between(self.first, self.last)
        return ((slot - self.first).total_seconds() for slot in slots)

    @property
    def last_second(self) -> float:
        return (self.last - self.first).total_seconds()

    def moment(self, seconds: float) -> datetime:
        """Return a second of the replay as a time in the window's zone."""
        return (self.first + round(seconds) * _SECOND).astimezone(self.zone)

    def iso(self, seconds: float) -> str:
        return self.moment(seconds).isoformat()

    def time_of_day(self, seconds: float) -> str:
        """Format a second of the replay as `Jan 16 02:00`, with its zone if that time repeats."""
        moment = self.moment(seconds)
        repeats = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
        text = f"{moment:%b} {moment.day} {moment:%H:%M:%S}".removesuffix(":00")
        return f"{text} {moment:%Z}" if repeats else text


@dataclass(frozen=True)
class WindowFlags:
    """`--from` and `--to` as they were typed. They override the workload's `start` and `length`."""

    start: str | None = None
    end: str | None = None


def read_window(
    start: str | None,
    length: float,
    flags: WindowFlags,
    zone: ZoneInfo,
    now: datetime,
    collector: FaultCollector,
) -> Window | None:
    """Return the window, or None after recording its faults. A flag's path is its name."""
    known, first, last = len(collector.faults), now.replace(microsecond=0), None
    for field, text in ("start", start), (FROM_FLAG, flags.start):
        if text is not None:
            with collector.at(field):
                first = _time(text, zone)
    if flags.end is not None:
        with collector.at(TO_FLAG):
            last = _time(with_end_of_day(flags.end), zone)
    if not length:
        problem = "The window is empty."
        collector.refuse(
            ("length",), problem, "Give a length such as 12h, or leave it out for 24h."
        )
    if collector.faults[known:]:
        return None
    window = Window(first, last or first + (math.ceil(length) - 1) * _SECOND, zone)
    if window.last < first:
        is_now = start is None and flags.start is None
        problem = f"This is before the window's start, {'now, ' * is_now}{window.iso(0)}."
        collector.refuse((TO_FLAG,), problem, f"Give a later time, or an earlier `{FROM_FLAG}`.")
        return None
    return window


def _time(text: str, zone: ZoneInfo) -> datetime:
    moment = timestamp(text, zone).replace(microsecond=0)
    if moment.year not in _YEARS:
        problem = f"This is not between the years {_YEARS[0]} and {_YEARS[-1]}."
        raise InvalidValue.of(problem, "Check the year.")
    return moment
