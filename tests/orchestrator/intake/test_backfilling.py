import asyncio
import itertools
from datetime import date

import pytest

from orchestrator import InvalidInput, TooMany
from orchestrator.intake.backfilling import slots_between
from orchestrator.spec.schedules.cron import Timetable
from tests.support.schedules import at, clock_at, outcomes, scheduled, skip_to, slots_up_to
from tests.support.servers import reaches

NIGHTLY = Timetable("30 2 * * *", "Europe/Paris")


@pytest.mark.parametrize(
    ("start", "end", "days"),
    [
        ("2026-03-28", "2026-03-30", [28, 29, 30]),
        ("2026-05-01T02:30", "2026-05-03T02:30", [1, 2, 3]),
        ("2026-05-01T00:30:00.001Z", "2026-05-03T00:29Z", [2]),
        ("2026-06-01", "2026-06-01", [1]),
    ],
)
def test_both_ends_count_in_the_schedule_s_zone(start, end, days):
    assert [slot.day for slot in slots_between(NIGHTLY, start, end, at("12:00"))] == days


@pytest.mark.parametrize(
    ("start", "end", "said"),
    [
        ("last week", "2026-05-01", "from: 'last week' is not a time"),
        ("2026-05-02", "2026-05-01", "Swap them"),
        (
            "2026-05-01T03:00",
            "2026-05-01",
            "no slot in this range. The next is 2026-05-02T00:30:00Z",
        ),
        ("2026-05-31", "2026-06-02", "The slot 2026-06-02T00:30:00Z is still to come"),
        (
            "2020-01-01",
            "9999-12-30",
            "more than 1,000 slots, the most for one backfill. End it at 2022",
        ),
        ("0001-01-02", "2026-05-01", "not between 1970 and now"),
    ],
)
def test_a_wrong_range_is_refused(start, end, said):
    with pytest.raises(InvalidInput) as refusal:
        slots_between(NIGHTLY, start, end, at("12:00"))
    assert said in str(refusal.value.faults[0])


@pytest.mark.parametrize("overlap", ["skip", "replace"])
async def test_every_slot_runs_in_order_and_only_once(simulated, database, overlap):
    async with simulated(0.01, clock=clock_at("00:30"), database=database) as berth:
        await berth.apply_schedule(scheduled("@daily", {"args": ["{slot:%d}"]}, overlap=overlap))
        first = await berth.backfill("etl", date(2026, 5, 1), date(2026, 5, 6))
        jobs = [await berth.wait(slot.job_id) for slot in first.items]
        assert [(it.args, it.state) for it in jobs] == [
            ((f"0{day}",), "succeeded") for day in range(1, 7)
        ]
        assert all(a.finished_at <= b.attempts[0].created_at for a, b in itertools.pairwise(jobs))
        racing = await asyncio.gather(
            *(berth.backfill("etl", "2026-05-05", "2026-05-12") for _ in "abc")
        )
        assert sorted(slot.slot.day for it in racing for slot in it.items) == [*range(7, 13)]
        assert {len(it.items) + it.already_run for it in racing} == {8}
        assert len([job async for job in berth.jobs()]) == 12


async def test_it_mends_skipped_slots_and_tonight_s_run_goes_ahead_of_it(simulated):
    async with simulated(10**7, clock=(clock := clock_at("00:30"))) as berth:
        await berth.apply_schedule(scheduled(paused=True))
        skip_to(clock, "02:00")
        await slots_up_to(berth, "02:00")
        first, second = (await berth.backfill("etl", at("01:00"), at("02:00"))).items
        await reaches(berth, first.job_id, "running")
        await berth.resume_schedule("etl")
        skip_to(clock, "03:00")
        slots = await slots_up_to(berth, "03:00")
        assert outcomes(slots) == ["01:00 run", "02:00 run", "03:00 run"]
        assert [slot.trigger for slot in slots] == ["backfill", "backfill", "cron"]
        await berth.cancel(first.job_id)
        await reaches(berth, slots[-1].job_id, "running")
        assert (await berth.get(second.job_id)).state == "queued"


async def test_one_that_fills_the_queue_says_so_and_can_be_repeated(simulated):
    async with simulated(0.01, clock=clock_at("00:30"), maxQueued=6) as berth:
        await berth.pause("default")
        await berth.apply_schedule(scheduled("@daily", overlap="allow"))
        with pytest.raises(TooMany) as refusal:
            await berth.backfill("etl", "2026-05-01", "2026-05-10")
        assert "a repeat leaves those out" in refusal.value.remedy
        await berth.cancel_matching(name="etl")
        rest = await berth.backfill("etl", "2026-05-01", "2026-05-10")
        assert ([slot.slot.day for slot in rest.items], rest.already_run) == ([7, 8, 9, 10], 6)


async def test_run_now_works_in_a_pause_and_each_request_is_a_slot_of_its_own(simulated):
    async with simulated(0.01, clock=clock_at("00:30")) as berth:
        await berth.apply_schedule(scheduled(paused=True))
        slots = await asyncio.gather(*(berth.run_schedule("etl") for _ in range(4)))
        jobs = [await berth.wait(slot.job_id) for slot in slots]
        assert {(job.state, job.trigger, job.actions[0].type) for job in jobs} == {
            ("succeeded", "manual", "run")
        }
        assert {slot.job_id async for slot in berth.slots("etl")} == {job.id for job in jobs}
        assert (await berth.schedule("etl")).next_slots[0] == at("01:00")


async def test_run_now_is_safe_to_repeat_with_a_key(simulated, database):
    async with simulated(clock=(clock := clock_at("00:30")), database=database) as berth:
        await berth.apply_schedule(scheduled())
        slots = await asyncio.gather(
            *(berth.run_schedule("etl", idempotency_key="k") for _ in "abc")
        )
        clock.skip(minutes=1)
        slots.append(await berth.run_schedule("etl", idempotency_key="k"))
        (only,) = [slot async for slot in berth.slots("etl")]
        assert {(it.slot, it.job_id) for it in slots} == {(only.slot, only.job_id)}
        assert (await berth.run_schedule("etl", idempotency_key="other")).job_id != only.job_id
