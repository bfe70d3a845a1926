"""Schedules on a real server, whose clock the tests move."""

import asyncio
import itertools
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from orchestrator.intake.slot_jobs import prepare_slot
from orchestrator.schedule_status import MissedSlots
from orchestrator.store import Store, schema
from tests.support.artifacts import write_files
from tests.support.backups import back_up, restore
from tests.support.schedules import (
    at,
    clock_at,
    outcomes,
    scheduled,
    scheduled_manifest,
    skip_to,
    slots_up_to,
)
from tests.support.servers import eventually, log_of, reaches, scrape, server
from tests.support.specs import MAIN

FOR_EVER = 10**7


async def next_slot(berth, clock, time):
    skip_to(clock, time)
    return (await slots_up_to(berth, time))[-1]


async def test_each_slot_runs_once_with_its_time_and_an_edit_holds_at_once(simulated, database):
    async with simulated(clock=(clock := clock_at("00:30")), database=database) as berth:
        await berth.apply_schedule(scheduled(job={"args": ["{slot-1d:%d %H}"]}))
        job = await berth.wait((await next_slot(berth, clock, "01:00")).job_id)
        assert (job.name, job.args, job.state) == ("etl", ("31 01",), "succeeded")
        assert (job.schedule, job.slot, job.trigger) == ("etl", at("01:00"), "cron")

        edited = await berth.apply_schedule(scheduled("10 * * * *", {"args": ["new"]}))
        assert edited.next_slots[:2] == (at("01:10"), at("02:10"))
        assert (await berth.wait((await next_slot(berth, clock, "01:10")).job_id)).args == ("new",)
        await next_slot(berth, clock, "02:10")
        recent = (await berth.schedule("etl")).recent_slots
        assert outcomes(recent) == ["02:10 run", "01:10 run", "01:00 run"]
        assert recent[-1].job_state == "succeeded"


@pytest.mark.parametrize(
    ("zone", "cron", "days"),
    [
        ("America/New_York", "30 2 * * *", "2026-03-07"),
        ("America/New_York", "30 1 * * *", "2026-10-31"),
        ("Europe/Paris", "30 2 * * *", "2026-10-24"),
        ("America/Santiago", "@daily", "2026-09-05"),
        ("Australia/Lord_Howe", "45 1 * * *", "2026-04-04"),
    ],
)
async def test_a_daily_job_runs_once_on_the_day_when_clocks_change(simulated, zone, cron, days):
    first = at(f"{days}T00:00").replace(tzinfo=ZoneInfo(zone))
    clock = clock_at((first - timedelta(minutes=10)).isoformat())
    async with simulated(clock=clock) as berth:
        job = {"args": ["{slot:%F}"]}
        await berth.apply_schedule(scheduled(cron, job, timeZone=zone, overlap="allow"))
        for _ in range(2 * 60):  # The leader gets a look at every half hour.
            clock.skip(minutes=30)
            passed = (await berth.schedule("etl")).next_slots[0]
            await eventually(lambda passed=passed: _has_reached(berth, passed, first))
        ran = [job.args[0] async for job in berth.jobs()][::-1]
    assert ran == [f"{first + timedelta(days=count):%F}" for count in range(3)]


async def _has_reached(berth, upcoming, first):
    """Tell whether there is a slot for each day before that of the upcoming one."""
    days = (upcoming.astimezone(first.tzinfo).date() - first.date()).days
    return len((await berth.schedule("etl")).recent_slots) >= days


async def test_skip_records_the_job_that_was_in_the_way(simulated):
    async with simulated(FOR_EVER, clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(scheduled())
        first, second = [await next_slot(berth, clock, it) for it in ("01:00", "02:00")]
        assert (second.outcome, second.job_id) == ("skipped", None)
        assert second.reason.message == f"The job {first.job_id} had not ended."
        await berth.cancel(first.job_id)
        assert (await next_slot(berth, clock, "03:00")).outcome == "run"
        counted = await scrape(berth)
        assert [counted["berth_slots_total", it, "default"] for it in ("run", "skipped")] == [2, 1]
        assert counted["berth_schedule_lag_seconds",] == 0


async def test_queue_runs_them_in_turn_across_a_restart_and_a_reload(simulated, database):
    clock = clock_at("00:30")
    async with simulated(FOR_EVER, clock=clock, database=database) as berth:
        await berth.pause("default")
        await berth.apply_schedule(scheduled(overlap="queue"))
        ids = [(await next_slot(berth, clock, f"0{hour}:00")).job_id for hour in (1, 2, 3)]
    async with simulated(FOR_EVER, clock=clock, database=database, maxQueued=50) as berth:
        await berth.resume("default")
        for ahead, behind in itertools.pairwise(ids):
            await reaches(berth, ahead, "running")
            waiting = await berth.get(behind)
            assert (waiting.state, waiting.reason.code) == ("queued", "schedule_turn")
            assert ahead in waiting.reason.message
            await berth.cancel(ahead)
        await reaches(berth, ids[-1], "running")


async def test_an_edit_to_allow_lets_the_waiting_jobs_go(simulated):
    async with simulated(FOR_EVER, clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(scheduled(overlap="queue"))
        slots = [await next_slot(berth, clock, it) for it in ("01:00", "02:00")]
        await berth.apply_schedule(scheduled(overlap="allow"))
        for slot in (*slots, await next_slot(berth, clock, "03:00")):
            await reaches(berth, slot.job_id, "running")


async def test_replace_stops_only_its_own_job_and_only_for_one_that_can_start(simulated):
    async with simulated(FOR_EVER, clock=(clock := clock_at("00:30"))) as berth:
        namesake = await berth.submit({"name": "etl", "main": MAIN})
        await berth.apply_schedule(scheduled(overlap="replace"))
        await reaches(berth, first := (await next_slot(berth, clock, "01:00")).job_id, "running")
        await reaches(berth, second := (await next_slot(berth, clock, "02:00")).job_id, "running")
        replaced, started = await berth.get(first), (await berth.get(second)).attempts[0].created_at
        assert (replaced.state, replaced.finished_at <= started) == ("cancelled", True)
        assert replaced.actions[-1].detail == f"{second} takes its place."
        await berth.pause("default")
        await next_slot(berth, clock, "03:00")
        assert [(await berth.get(it)).cancel_requested for it in (second, namesake.id)] == [
            False
        ] * 2


async def test_a_manifest_that_forbids_overlap_keeps_one_slot_waiting(simulated):
    async with simulated(FOR_EVER, clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(scheduled_manifest(concurrencyPolicy="Forbid"))
        slots = [await next_slot(berth, clock, f"0{hour}:00") for hour in (1, 2, 3)]
        assert outcomes(slots) == ["01:00 run", "02:00 run", "03:00 skipped overlap"]
        assert (await berth.get(slots[1].job_id)).state == "queued"
        await berth.cancel(slots[0].job_id)
        await reaches(berth, slots[1].job_id, "running")


async def test_after_an_outage_late_slots_run_in_order_and_older_ones_are_missed(
    simulated, database
):
    async with simulated(clock=(clock := clock_at("00:30")), database=database) as berth:
        await berth.apply_schedule(scheduled(overlap="queue", catchUp="2h"))
    skip_to(clock, "05:10")
    async with simulated(clock=clock, database=database) as berth:
        slots = await slots_up_to(berth, "05:00")
        missed = [f"0{hour}:00 missed too_late" for hour in (1, 2, 3)]
        assert outcomes(slots) == [*missed, "04:00 run", "05:00 run"]
        earlier, later = [await berth.wait(slot.job_id) for slot in slots[3:]]
        assert earlier.finished_at <= later.attempts[0].created_at
    async with Store.open(database) as store:
        ((data,),) = await store._database.rows(sa.select(schema.slot_events.c.data))
    event = MissedSlots.model_validate_json(data)
    assert (event.first_slot, event.slot, event.count) == (at("01:00"), at("03:00"), 3)
    assert "etl --from 2026-06-01T01:00:00Z --to 2026-06-01T03:00:00Z`" in event.reason.remedy


async def test_a_pause_is_on_record_and_resuming_runs_nothing_from_it(simulated):
    async with simulated(clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(scheduled(catchUp="1d"))
        assert (await berth.pause_schedule("etl")).paused
        await next_slot(berth, clock, "01:00")
    skip_to(clock, "02:30")
    async with simulated(clock=clock) as berth:
        assert not (await berth.resume_schedule("etl")).paused
        await next_slot(berth, clock, "03:00")
        assert outcomes(await slots_up_to(berth, "03:00")) == [
            *("01:00 skipped paused", "02:00 skipped paused", "03:00 run")
        ]


async def test_a_full_queue_makes_a_slot_late_and_then_missed(simulated):
    async with simulated(clock=(clock := clock_at("00:30")), maxQueued=1) as berth:
        await berth.pause("default")
        filler = await berth.submit({"main": MAIN})
        await berth.apply_schedule(scheduled(catchUp="30m"))

        async def obstacle():
            return (await berth.schedule("etl")).reason

        skip_to(clock, "01:00")
        assert (await eventually(obstacle)).code == "queue_full"
        skip_to(clock, "01:45")
        (missed,) = await slots_up_to(berth, "01:00")
        assert (missed.outcome, "The queue is full" in missed.reason.message) == ("missed", True)
        skip_to(clock, "02:00")
        await eventually(obstacle)
        await berth.cancel(filler.id)
        clock.skip(minutes=1)
        assert (await slots_up_to(berth, "02:00"))[-1].outcome == "run"
        assert await obstacle() is None


async def test_a_slot_from_before_a_restore_is_not_run_again(simulated, tmp_path):
    database, clock = f"sqlite:///{tmp_path}/berth.db", clock_at("00:30")
    async with simulated(clock=clock, database=database) as berth:
        await berth.apply_schedule(scheduled(catchUp="1d"))
        await asyncio.to_thread(back_up, database, tmp_path / "backup")
        await berth.wait((await next_slot(berth, clock, "01:00")).job_id)
    await asyncio.to_thread(restore, database, tmp_path / "backup")
    async with simulated(clock=clock, database=database) as berth:
        await next_slot(berth, clock, "02:00")
        slots = await slots_up_to(berth, "02:00")
        assert outcomes(slots) == ["01:00 missed database_restored", "02:00 run"]


async def test_real_spark_gets_its_code_and_its_slot_long_after_the_upload(tmp_path):
    script = "import os, sys; print('ran', sys.argv[1], os.environ['BERTH_SLOT'])"
    job = "{name: etl, main: job.py, args: ['{slot-1d:%F}'], schedule: '@monthly'}"
    write_files(tmp_path, {"code/job.py": script, "code/job.yaml": job})
    async with server(tmp_path / "data", clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(tmp_path / "code/job.yaml")
    (tmp_path / "code/job.py").unlink()
    skip_to(clock, "2026-06-30T00:00")
    async with server(tmp_path / "data", {"retention": {"bundles": "1d"}}, clock=clock) as berth:
        job = await berth.wait((await next_slot(berth, clock, "2026-07-01T00:00")).job_id)
        assert "ran 2026-06-30 2026-07-01T00:00:00Z" in await log_of(berth, job.id)


async def test_a_schedule_that_hangs_or_fails_delays_no_other_and_shows(simulated, monkeypatch):
    async def prepare(context, schedule, *rest):
        if schedule.name == "hangs":
            await asyncio.Event().wait()
        if schedule.name == "fails":
            raise KeyError("a fault")
        return await prepare_slot(context, schedule, *rest)

    monkeypatch.setattr("orchestrator.leader.schedules.prepare_slot", prepare)
    async with simulated(clock=(clock := clock_at("00:30"))) as berth:
        for name in ("hangs", "fails", "etl"):
            await berth.apply_schedule(scheduled(job={"name": name}, catchUp="1d"))
        assert (await next_slot(berth, clock, "01:00")).outcome == "run"
        skip_to(clock, "01:10")

        async def obstacle():
            return (await berth.schedule("fails")).reason

        assert (await eventually(obstacle)).code == "internal_error"
        assert (await scrape(berth))["berth_schedule_lag_seconds",] >= 600
