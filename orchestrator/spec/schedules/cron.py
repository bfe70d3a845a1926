"""Reads cron expressions and time zones, and lists the times that they name.

The rules are those of Debian's cron, so a job with a fixed time runs once on a day when the clocks
change: at the end of a gap that swallows its time, and at the first of a time that repeats.
"""

from __future__ import annotations

import functools
import itertools
import re
import zoneinfo
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from cronsim import CronSim, CronSimError

from orchestrator.spec.messages import closest_match
from orchestrator.spec.parsers import values
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue

MAX_CHARACTERS = 400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ZONE_PREFIX = re.compile(r"\s*(?:CRON_)?TZ=(\S*)\s*")

_EVERY = "@every "
_FIELDS_BY_NAME = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_VALUES_BY_FIELD = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31, or L for the last",
    "month": "1 to 12, or JAN to DEC",
    "day of the week": "0 to 7, or SUN to SAT",
}
_EXAMPLE = 'Write minute, hour, day, month and weekday, as "30 2 * * *", or "@daily".'
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


@dataclass(frozen=True)
class Timetable:
    """The times of a schedule, from values that `expression` and `time_zone` have returned."""

    cron: str
    time_zone: str

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return zoneinfo.ZoneInfo(self.time_zone)

    def after(self, moment: datetime) -> Iterator[datetime]:
        """Yield the slots that are later than a moment, in order and in UTC."""
        if interval := _interval(self.cron):
            first = (moment - EPOCH) // interval + 1
            yield from (EPOCH + interval * count for count in itertools.count(first))
            return
        for local in CronSim(_fields(self.cron), moment.astimezone(self.zone)):
            # From inside an hour that repeats, cronsim can return a time in its first pass.
            if (slot := local.astimezone(UTC)) > moment:
                yield (moment := slot)

    def between(self, first: datetime, last: datetime) -> Iterator[datetime]:
        """Yield the slots from `first` to `last`, inclusive."""
        return itertools.takewhile(last.__ge__, self.after(first - timedelta.resolution))

    def describe(self) -> str:
        """Return the times in words, as "At 02:30 every day, Europe/Paris"."""
        if not (interval := _interval(self.cron)):
            return f"{CronSim(_fields(self.cron), EPOCH).explain()}, {self.time_zone}"
        seconds = int(interval.total_seconds())
        unit = next(name for name, length in _UNITS.items() if seconds % length == 0)
        count = seconds // _UNITS[unit]
        return f"Every {unit}" if count == 1 else f"Every {count:,} {unit}s"


@accepts(fragments.pattern(r"\s*(?:@[A-Za-z]+.*|\S+(?:\s+\S+){4}\s*)", _EXAMPLE))
def expression(value: Any) -> str:
    """Check a cron expression, and return it with single spaces."""
    typed = " ".join(values.text(value).split())
    if len(typed) > MAX_CHARACTERS:
        problem = f"This is over {MAX_CHARACTERS} characters."
        raise InvalidValue.of(problem, "Use ranges and steps, as in 0-30/5.")
    if prefix := ZONE_PREFIX.match(typed):
        fix = f"Remove it, and write `timeZone: {prefix[1]}` beside `cron`."
        raise InvalidValue.of("The expression starts with a time zone.", fix)
    if typed.startswith("@"):
        _check_name(typed := typed.lower())
    else:
        _check_fields(typed)
    return typed


def step_past_its_field(cron: str) -> str | None:
    """Return a step such as the `*/90` of minutes, which only matches the field's first value."""
    for field, count in zip(_fields(cron).split(), (60, 24, 31, 12, 7), strict=False):
        if (step := re.fullmatch(r"\*/([0-9]+)", field)) and int(step[1]) > count:
            return field
    return None


@accepts(fragments.TEXT)
def time_zone(value: Any) -> str:
    """Return a zone's name as the tz database spells it."""
    typed, zones = values.text(value).strip(), _zones_by_lower_case()
    if zone := zones.get(typed.lower()):
        return zone
    by_city = {name.rpartition("/")[2]: name for name in sorted(zones.values()) if "/" in name}
    fix = "Give a name from the tz database, such as Europe/Paris or UTC."
    if re.search(r"[+-][0-9]", typed):
        fix = f"An offset doesn't follow daylight saving time. {fix}"
    elif city := closest_match(typed.rpartition("/")[2].replace(" ", ""), by_city, cutoff=0.8):
        fix = f"Did you mean `{by_city[city]}`?"
    raise values.not_a(typed, "a time zone", fix)


@functools.cache
def _zones_by_lower_case() -> Mapping[str, str]:
    names = zoneinfo.available_timezones() - {"localtime"}  # That differs between replicas.
    return {name.lower(): name for name in names}


def _interval(cron: str) -> timedelta | None:
    is_interval = cron.startswith(_EVERY)
    return timedelta(seconds=values.seconds(cron.removeprefix(_EVERY))) if is_interval else None


def _fields(cron: str) -> str:
    return _FIELDS_BY_NAME.get(cron) or cron.replace("?", "*")


def _check_name(typed: str) -> None:
    if (interval := _interval(typed)) is not None:
        if not interval or interval.microseconds:
            problem = "An interval must be a whole number of seconds, and at least one."
            raise InvalidValue.of(problem, 'Write it as "@every 10s" or "@every 1h30m".')
    elif typed not in _FIELDS_BY_NAME:
        known = [*_FIELDS_BY_NAME, f"{_EVERY}10m"]
        match = closest_match(typed, known)
        fix = f"Did you mean `{match}`?" if match else f"Use one of: {', '.join(known)}."
        raise values.not_a(typed, "a schedule", fix)


def _check_fields(typed: str) -> None:
    fields = _fields(typed).split()
    if len(fields) in (6, 7):
        fix = 'Leave out seconds and years. For less than a minute, write "@every 10s".'
        raise InvalidValue.of(f"This has {len(fields)} fields, and cron has five.", fix)
    if len(fields) != len(_VALUES_BY_FIELD):
        raise values.not_a(typed, "a cron expression", _EXAMPLE)
    for index, (name, allowed) in enumerate(_VALUES_BY_FIELD.items()):
        alone = (field if at == index else "*" for at, field in enumerate(fields))
        if not _has_times(" ".join(alone)):
            fix = f"Use {allowed}, with lists, rising ranges and steps, as in 1,3-5,*/2."
            raise values.not_a(fields[index], f"a valid {name}", fix)
    if not _has_times(" ".join(fields)):
        fix = "Choose a day that the month has. L is the last day of any month."
        raise InvalidValue.of(f"The date of {typed!r} never comes.", fix)


def _has_times(fields: str) -> bool:
    try:
        times = CronSim(fields, EPOCH)
        times.explain()  # It is stricter about some forms, and every schedule is shown in words.
        return next(times, None) is not None
    except (CronSimError, ValueError, LookupError, AssertionError):
        return False
