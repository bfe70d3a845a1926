from datetime import timedelta

import pytest

from orchestrator.errors import Reason
from orchestrator.notifications.receivers import resolve_receivers
from orchestrator.schedule_status import MissedSlots
from orchestrator.scheduler import lifecycle
from orchestrator.spec.config import Retention
from orchestrator.store import Store, schema
from orchestrator.store.writer import NotLeader
from tests.support.clocks import SkippingClock, now
from tests.support.servers import config_of
from tests.support.specs import record_of

REASON = Reason("internal_error", "Why.", "What to do.")


def receivers_of(**settings):
    notify = [{"name": "a", "url": "http://127.0.0.1:1/hidden", **settings}]
    return resolve_receivers(config_of(notify=notify, queues={"etl": {}}), {}, "")


async def take_up(store, **settings):
    return (await store.notifications.take_up(receivers_of(**settings), epoch=0))["a"]


async def fail(store, name, queue="default"):
    await store.enqueue_job(record_of(name, name=name, queue=queue), "{}")
    await store.update_job(name, lambda job: lifecycle.reject(job, REASON, now()))


async def miss(store, name, queue="default"):
    number, time = await store.last_event_id() + 1, now()
    slots = {"slot": time, "first_slot": time, "count": 1}
    event = MissedSlots(id=number, time=time, schedule=name, queue=queue, reason=REASON, **slots)
    row = {"id": number, "time": time.timestamp(), "data": event.model_dump_json()}
    await store._database.write(schema.slot_events.insert(), **row)
    await store._database.write(schema.counters.update(), last_event=number)


async def owed(store, positions, limit=100):
    page, read_up_to = await store.notifications.list_undelivered(positions, limit)
    return [it.event.schedule if it.kind == "missed" else it.event.name for it in page], read_up_to


async def test_jobs_and_slots_come_in_one_order_filtered_and_without_history(store):
    await fail(store, "earlier", "etl")
    positions = await take_up(store, queues=["etl"])
    for number, queue in enumerate(["etl", "default", "etl"]):
        await fail(store, f"job{number}", queue)
        await miss(store, f"slot{number}", queue)
    await fail(store, "other")

    everything = ["job0", "slot0", "job2", "slot2"], await store.last_event_id()
    assert await owed(store, positions) == everything
    first, read_up_to = await owed(store, positions, limit=3)
    rest = dict.fromkeys(positions, read_up_to)
    assert (first, (await owed(store, rest))[0]) == (["job0", "slot0", "job2"], ["slot2"])
    assert (await store.notifications.measure_backlog(positions)).count == 4
    await store.notifications.save_positions("a", rest, epoch=0)
    assert await take_up(store, queues=["etl"]) == rest


async def test_what_happens_between_an_announcement_and_an_election_is_owed(database):
    async with Store.open(database, clock=(clock := SkippingClock())) as store:
        await store.notifications.announce(receivers_of())
        await fail(store, "between")
        await store.notifications.announce(receivers_of())
        assert await store.notifications.take_up([], epoch=0) == {}
        assert (await owed(store, await take_up(store)))[0] == ["between"]

        await store.notifications.take_up([], epoch=0)
        await store.notifications.announce(receivers_of())
        await fail(store, "while no leader had it")
        clock.skip(hours=2)
        await store.notifications.announce(receivers_of())
        assert (await owed(store, await take_up(store)))[0] == []


async def test_a_former_leader_moves_no_cursor(store):
    positions = await take_up(store)
    await store.leases.acquire()
    with pytest.raises(NotLeader):
        await store.notifications.save_positions("a", dict.fromkeys(positions, 9), epoch=0)
    with pytest.raises(NotLeader):
        await store.notifications.take_up([], epoch=0)
    assert await store.notifications.get_positions() == {"a": positions}


async def test_what_retention_would_delete_is_counted(store):
    positions, later = await take_up(store), now() + timedelta(days=31)
    await fail(store, "ended")
    await miss(store, "missed")
    await store.enqueue_job(record_of("parked", name="parked"), "{}")
    await store.update_job("parked", lambda job: lifecycle.park(job, REASON))
    count = store.notifications.count_expiring
    assert (await count(positions, 1.0), await count(positions, later.timestamp())) == (0, 2)
    await store.delete_expired(Retention(), later)
    assert {"parked", "ended"} & set((await owed(store, positions))[0]) == {"parked"}
