import asyncio
import io
from datetime import timedelta

import pytest
import sqlalchemy as sa

from orchestrator import NotFound
from orchestrator.errors import Reason
from orchestrator.schedules.records import SlotRecord
from orchestrator.spec.config import Retention
from orchestrator.store import retention, schema
from orchestrator.store.slot_writes import NewSlots
from orchestrator.store.writer import NotLeader
from tests.support.clocks import now
from tests.support.schedules import at, schedule_record
from tests.support.specs import record_of

LATE = Reason("too_late", "It was late.", "Backfill it.")


async def put(store, **fields):
    schedule = schedule_record(**fields)
    return await store.schedules.put(schedule.name, lambda _: schedule, "{}")


def run(store, schedule, job_id, next_slot=None, **options):
    slot = SlotRecord(slot=at("01:00"), outcome="run", job_id=job_id)
    new = NewSlots(schedule, [slot], next_slot and at(next_slot))
    return store.schedules.run_slot(new, record_of(job_id), "{}", **options)


def miss(store, schedule, count):
    times = [at("01:00") + timedelta(hours=hours) for hours in range(count + 1)]
    slots = [SlotRecord(slot=time, outcome="missed", reason=LATE) for time in times[:-1]]
    return store.schedules.pass_slots(NewSlots(schedule, slots, times[-1]), epoch=0)


async def job_ids(store):
    return [job.id for job in await store.list_jobs(10)]


async def test_a_slot_gets_one_job_whoever_asks_and_the_schedule_still_moves_on(store):
    schedule = await put(store)
    together = run(store, schedule, "j1"), run(store, schedule, "j2", "02:00")
    assert list(map(len, await asyncio.gather(*together))) == [1, 0]
    assert await run(store, schedule, "j3") == []
    assert (await job_ids(store), (await store.schedules.get("etl")).next_slot) == (
        ["j1"],
        at("02:00"),
    )


async def test_a_slot_that_was_backfilled_is_not_then_missed(store):
    await run(store, schedule := await put(store), "j1")
    assert [slot.slot for slot in await miss(store, schedule, 2)] == [at("02:00")]
    assert [it.outcome for it in await store.schedules.list_slots(schedule, 5)] == ["missed", "run"]


async def test_what_was_decided_before_an_edit_a_move_or_a_new_leader_is_dropped(store):
    before_edit, edited = await put(store), await put(store)
    assert await run(store, before_edit, "j1", "02:00") == []
    with pytest.raises(NotLeader):
        await run(store, edited, "j2", "02:00", epoch=-1)
    assert list(map(len, await asyncio.gather(miss(store, edited, 1), miss(store, edited, 2)))) == [
        1,
        0,
    ]
    assert await run(store, edited, "j3", "02:00") == []
    await store.schedules.delete("etl", lambda _: None)
    await put(store, id="again")
    with pytest.raises(NotFound):
        await run(store, edited, "j4")
    assert await job_ids(store) == []


async def test_each_schedule_has_its_own_recent_slots(store):
    for name, count in ("a", 5), ("b", 2):
        await miss(store, await put(store, name=name, id=name), count)
    recent = await store.schedules.recent_slots(["a", "b", "none"], 3)
    assert {name: [it.slot.hour for it in slots] for name, slots in recent.items()} == {
        "a": [5, 4, 3],
        "b": [2, 1],
    }


async def test_retention_keeps_a_schedule_s_bundle_and_last_slots_until_it_is_deleted(
    store, monkeypatch
):
    monkeypatch.setattr(retention, "OLD_SLOTS_KEPT", 2)
    await store.bundles.put("digest", io.BytesIO(b"code"), [])
    await miss(store, schedule := await put(store, bundle="digest"), 4)

    async def left_after(**interval):
        await store.delete_expired(Retention(), now() + timedelta(**interval))
        events = await store._database.rows(sa.select(schema.slot_events.c.id))
        hours = [it.slot.hour for it in await store.schedules.list_slots(schedule, 10)]
        return hours, len(events), await store.bundles.size("digest")

    assert await left_after(days=0) == ([4, 3, 2, 1], 1, 4)
    assert await left_after(days=999) == ([4, 3], 0, 4)
    await store.schedules.delete("etl", lambda _: None)
    assert await left_after(days=999) == ([], 0, None)
