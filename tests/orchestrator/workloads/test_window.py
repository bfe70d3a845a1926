import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from orchestrator.spec import Config
from orchestrator.workloads import read_workload
from tests.orchestrator.workloads.schedules import entry, faults, read, slots
from tests.simulator.workloads import nodes


def ends(workload):
    return workload.window.iso(0), workload.window.iso(workload.window.last_second)


def test_with_no_start_it_is_the_next_day_and_its_ends_repeat_the_run():
    clock = SimpleNamespace(now=lambda: datetime(2027, 5, 1, 9, 0, 0, 700, UTC))
    data = json.dumps({"jobs": [entry(cron="@hourly")]}).encode()
    workload = read_workload(data, "load.yaml", Config(), nodes(4), clock=clock)
    assert ends(workload) == ("2027-05-01T09:00:00+00:00", "2027-05-02T08:59:59+00:00")
    assert len(slots(workload)) == 24
    assert slots(read(entry(cron="@hourly"), flags=ends(workload))) == slots(workload)


@pytest.mark.parametrize(
    ("flags", "days"),
    [
        ((), [15, 16]),
        (("2027-01-20", None), [20, 21]),
        ((None, "2027-01-17"), [15, 16, 17]),
        (("2027-01-20T02:00", "2027-01-21T02:00"), [20, 21]),
        (("2027-01-20T02:00:01", "2027-01-22T01:59:59Z"), [21]),
    ],
)
def test_flags_override_the_file_and_both_of_their_ends_count(flags, days):
    found = slots(read(entry(), length="2d", flags=flags))
    assert found == [f"2027-01-{day}T02:00:00+00:00" for day in days]


def test_the_zone_is_the_workloads_or_the_one_that_schedules_share_or_utc():
    paris, tokyo = entry("a", timeZone="Europe/Paris"), entry("b", timeZone="Asia/Tokyo")
    assert slots(read(paris)) == ["2027-01-15T02:00:00+01:00"]
    assert slots(read(paris, tokyo)) == ["2027-01-15T01:00:00+00:00", "2027-01-15T17:00:00+00:00"]
    assert slots(read(paris, timeZone="Asia/Tokyo")) == ["2027-01-15T10:00:00+09:00"]


@pytest.mark.parametrize(
    ("day", "hours", "nightly", "shown"),
    [
        ("2027-03-28", 23, "03:00:00+02:00", "Mar 28 03:00"),
        ("2027-10-31", 25, "02:30:00+02:00", "Oct 31 02:30 CEST"),
    ],
)
def test_a_nightly_job_runs_once_when_the_clocks_change(day, hours, nightly, shown):
    workload = read(entry(cron="30 2 * * *", timeZone="Europe/Paris"), flags=(day, day))
    assert slots(workload) == [f"{day}T{nightly}"]
    assert workload.window.time_of_day(workload.submissions[0].at) == shown
    hourly = read(entry(cron="@hourly", timeZone="Europe/Paris"), flags=(day, day))
    assert [it.at for it in hourly.submissions] == [n * 3600 for n in range(hours)]


@pytest.mark.parametrize(
    ("fields", "place", "words"),
    [
        ({"length": "0s"}, ("length", "load.yaml"), "empty"),
        ({"start": "tonight"}, ("start", "load.yaml"), "ISO 8601"),
        ({"timeZone": "Paris"}, ("timeZone", "load.yaml"), "Europe/Paris"),
        ({"flags": ("15/01/2027", None)}, ("--from", None), "ISO 8601"),
        ({"flags": (None, "2027-01-14")}, ("--to", None), "before the window's start"),
        ({"flags": ("9999-12-31", None)}, ("--from", None), "Check the year"),
    ],
)
def test_a_bad_window_is_refused_where_it_was_given(fields, place, words):
    (fault,) = faults(entry(), **fields)
    assert (fault.field, fault.source) == place
    assert bool(fault.line) == bool(fault.source)
    assert words in str(fault)


def test_with_no_schedule_a_window_only_draws_warnings():
    workload = read({"duration": 1, "job": {"main": "a.py"}}, flags=(None, "2027-02-01"))
    assert workload.window is None
    assert [it.field for it in workload.warnings] == ["start", "--to"]
