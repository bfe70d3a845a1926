"""What many schedules cost a server: while none is due, and when a day's jobs are due at once."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import orjson

from benchmarks import load
from benchmarks.load import Server
from benchmarks.results import Row, WrongResult

_ZONES = ("UTC", "Europe/Paris", "America/New_York", "Asia/Kolkata")


async def schedules(short: bool) -> list[Row]:
    count, idle_seconds = (500, 3) if short else (10_000, 130)  # The leader wakes once a minute.
    async with load.berth({}) as server:
        async with server.session.post("/v1/queues/default/pause", raise_for_status=True):
            pass  # The jobs are only counted.
        began = time.perf_counter()
        await _apply(server, range(count), _not_for_hours)
        seconds_each = (time.perf_counter() - began) / count
        await server.quiet()
        idle = await server.share_of_a_core(idle_seconds)
        rows = [Row(f"Idle with {count:,} schedules", "% of a core", idle * 100, at_most=1)]
        load.require_same([], await server.ids(), "queued before their time")
        if not short:  # It waits for a minute of cron to come.
            rows.append(await _all_at_once(server, count // 5, seconds_each))
    return rows


def _not_for_hours(index: int) -> load.Json:
    zone = _ZONES[index % len(_ZONES)]
    hour = (datetime.now(ZoneInfo(zone)).hour + 3 + index % 20) % 24
    return {"cron": f"{index % 60} {hour} * * *", "timeZone": zone}


async def _all_at_once(server: Server, count: int, seconds_to_apply_one: float) -> Row:
    applied = datetime.now(UTC) + timedelta(seconds=count * seconds_to_apply_one * 2)
    slot = applied.replace(second=0, microsecond=0) + timedelta(minutes=1)
    await _apply(server, range(count), lambda _: {"cron": f"{slot.minute} {slot.hour} * * *"})
    await asyncio.sleep((slot - datetime.now(UTC)).total_seconds())
    await server.quiet()
    if len(found := await server.ids_once_there_are(count, "queued")) != count:
        raise WrongResult(f"{count} slots were due, and they have {len(found)} jobs.")
    (last,) = (await server.page(limit="1"))["items"]
    seconds = (datetime.fromisoformat(last["submittedAt"]) - slot).total_seconds()
    began = time.perf_counter()
    await server.submit(map(load.job, range(count)))
    theirs = time.perf_counter() - began
    work = f"{count:,} of them due in one minute, until the last is queued"
    return Row(work, "s", seconds, "The same jobs, submitted", theirs)


async def _apply(server: Server, indexes: range, schedule_of: Callable[[int], load.Json]) -> None:
    async def one(index: int) -> None:
        job = orjson.loads(load.job(index)) | {"schedule": schedule_of(index)}
        async with server.session.put(f"/v1/schedules/{job['name']}", json=job) as response:
            if not response.ok:
                raise WrongResult(f"A schedule was refused: {await response.text()}")

    await load.in_parallel(one, indexes, load.CLIENTS)
