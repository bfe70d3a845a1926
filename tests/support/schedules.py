"""Schedules for tests, and a clock that starts at a chosen time."""

from datetime import datetime

from orchestrator.schedules.records import ScheduleRecord
from orchestrator.spec.schedules.cron import Timetable
from tests.support.clocks import SkippingClock, now
from tests.support.servers import eventually
from tests.support.specs import MAIN


def at(text):
    """Read a time. With no date it is on 1 June 2026, and with no offset in UTC."""
    moment = datetime.fromisoformat(text if "T" in text else f"2026-06-01T{text}")
    return moment if moment.tzinfo else datetime.fromisoformat(f"{moment.isoformat()}Z")


def clock_at(text):
    return SkippingClock(seconds=(at(text) - now()).total_seconds())


def skip_to(clock, text):
    clock.skip(seconds=(at(text) - clock.now()).total_seconds())


def scheduled(cron="@hourly", job=None, **schedule):
    """Return the document of a schedule named `etl`."""
    return {"name": "etl", "main": MAIN, "schedule": {"cron": cron, **schedule}, **(job or {})}


def scheduled_manifest(metadata=None, template=None, **spec):
    template = {"mainApplicationFile": MAIN, "image": "spark:4.0.0", **(template or {})}
    return {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "ScheduledSparkApplication",
        "metadata": {"name": "etl", **(metadata or {})},
        "spec": {"schedule": "@hourly", "template": template, **spec},
    }


def schedule_record(cron="@hourly", since="00:30", **fields):
    usual = {"id": "s1", "name": "etl", "queue": "default", "overlap": "skip", "catch_up": 3600}
    first = next(Timetable(cron, "UTC").after(at(since)))
    times = {"cron": cron, "time_zone": "UTC", "created_at": at(since), "next_slot": first}
    return ScheduleRecord(**usual | times | fields)


async def slots_up_to(client, last, name="etl"):
    """Wait until a slot is on record, and return all of them, oldest first."""

    async def with_last():
        slots = [slot async for slot in client.slots(name)][::-1]
        return slots if any(each.slot == at(last) for each in slots) else None

    return await eventually(with_last, 20)


def outcomes(slots):
    """Return each slot as `01:00 run` or `02:00 skipped overlap`."""
    return [
        f"{it.slot:%H:%M} {it.outcome} {it.reason.code if it.reason else ''}".strip()
        for it in slots
    ]
