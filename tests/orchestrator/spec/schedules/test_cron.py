import itertools
from datetime import date, timedelta

import orjson
import pytest

from orchestrator import read_jobs
from orchestrator.spec.schedules.cron import Timetable, expression, time_zone
from orchestrator.spec.validation import InvalidValue
from tests.support.schedules import at, scheduled

# Their clocks change at 02:00, at 01:00 UTC, at midnight, by half an hour, and for Ramadan.
ZONES = (
    *("America/New_York", "Europe/Paris", "Europe/London", "America/Santiago"),
    *("America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata"),
)


def slots(cron, zone, start, count):
    timetable = Timetable(expression(cron), zone)
    return list(itertools.islice(timetable.after(at(start)), count))


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    "cron", ["@daily", "30 0 * * *", "30 1 * * *", "15 2 * * *", "30 23 * * *"]
)
def test_a_daily_job_runs_once_on_every_day_of_a_year(zone, cron):
    timetable, days = Timetable(cron, zone), []
    moment = at("2025-12-31T23:59:59").replace(tzinfo=timetable.zone)
    for _ in range(365):  # From each slot afresh, as the server goes on from the last.
        days.append((moment := next(timetable.after(moment))).astimezone(timetable.zone).date())
    assert days == [date(2026, 1, 1) + timedelta(days=count) for count in range(365)]


@pytest.mark.parametrize(
    ("cron", "zone", "start", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2026-03-08T00:00", "2026-03-08T03:00-04:00"),
        ("30 1 * * *", "America/New_York", "2026-11-01T00:00", "2026-11-01T01:30-04:00"),
        ("30 1 * * *", "America/New_York", "2026-11-01T01:10-05:00", "2026-11-02T01:30-05:00"),
        ("@daily", "America/Santiago", "2026-09-05T12:00", "2026-09-06T01:00-03:00"),
        ("15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00", "2026-10-04T02:30+11:00"),
        ("@every 90m", "Asia/Kolkata", "2026-06-01T01:30", "2026-06-01T03:00"),
        ("0 0 L * ?", "UTC", "2028-02-01T00:00", "2028-02-29T00:00"),
        ("@WEEKLY", "UTC", "2026-06-01T00:00", "2026-06-07T00:00"),
    ],
)
def test_the_next_slot(cron, zone, start, expected):
    assert slots(cron, zone, start, 1) == [at(expected)]


@pytest.mark.parametrize("start", ["2026-03-28T20:00", "2026-10-24T20:00"])
def test_an_hourly_job_runs_in_every_real_hour(start):
    expected = [at(start) + timedelta(hours=count + 1) for count in range(12)]
    assert slots("@hourly", "Europe/Paris", start, 12) == expected


@pytest.mark.parametrize(
    ("cron", "zone", "words"),
    [
        ("30 2 * * *", "Europe/Paris", "At 02:30 every day, Europe/Paris"),
        ("@monthly", "UTC", "At 00:00 on the first day of every month, UTC"),
        ("@every 1h30m", "UTC", "Every 90 minutes"),
        ("@every 1s", "UTC", "Every second"),
    ],
)
def test_it_is_put_in_words(cron, zone, words):
    assert Timetable(cron, zone).describe() == words


@pytest.mark.parametrize(
    ("parse", "typed", "said"),
    [
        (expression, "61 * * * *", "'61' is not a valid minute. Use 0 to 59"),
        (expression, "0 0 * * FRI-MON", "is not a valid day of the week"),
        (expression, "0 0 * * 1#1/2", "is not a valid day of the week"),
        (expression, "0 0 0 * * *", "This has 6 fields"),
        (expression, "every night", "is not a cron expression"),
        (expression, "0 0 31 2 *", "never comes"),
        (expression, "0 0 */31 2 MON#5", "never comes"),
        (expression, "@dayly", "Did you mean `@daily`?"),
        (expression, "@reboot", "Use one of: @hourly"),
        (expression, "@every 500ms", "whole number of seconds"),
        (expression, "@every 0s", "at least one"),
        (expression, "@every soon", "'soon' is not a duration"),
        (expression, "TZ=Asia/Tokyo 0 0 * * *", "`timeZone: Asia/Tokyo`"),
        (expression, "1," * 200 + "1 * * * *", "over 400 characters"),
        (expression, "{{ .Values.cron }}", "unrendered"),
        (time_zone, "Europe/Pari", "Did you mean `Europe/Paris`?"),
        (time_zone, "New York", "Did you mean `America/New_York`?"),
        (time_zone, "+02:00", "doesn't follow daylight saving"),
        (time_zone, "localtime", "is not a time zone"),
        (time_zone, "../UTC/x", "is not a time zone"),
    ],
)
def test_what_is_wrong_is_refused_with_its_fix(parse, typed, said):
    with pytest.raises(InvalidValue) as refusal:
        parse(typed)
    assert said in str(refusal.value)


def test_spaces_and_case_do_not_matter():
    assert expression(" 30\t2  * *\N{NO-BREAK SPACE}*\n") == "30 2 * * *"
    assert time_zone(" europe/paris") == "Europe/Paris"


@pytest.mark.parametrize(("cron", "count"), [("*/90 * * * *", 1), ("*/60 */24 * * *", 0)])
def test_a_step_that_is_longer_than_its_field_draws_a_warning(cron, count):
    assert len(read_jobs(orjson.dumps(scheduled(cron))).warnings) == count
