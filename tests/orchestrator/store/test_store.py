import asyncio
import io
from datetime import timedelta

import pytest
import sqlalchemy as sa

from orchestrator import Conflict, Event, NotFound, State, Unavailable
from orchestrator.plan import Attempt
from orchestrator.records import now
from orchestrator.scheduler import lifecycle
from orchestrator.store import Store, signals
from orchestrator.store.logs import LogChunk
from orchestrator.store.writer import Deposed
from tests.support.specs import plan_of, record_of


def begin(job):
    return lifecycle.begin(job, plan_of(attempt=Attempt(job.id)), "local", now())


def cancel(job):
    return lifecycle.cancel(job, now())


async def states(store, job=None):
    return [Event.model_validate_json(each.data).state for each in await store.events(0, job)]


async def test_a_job_its_attempts_and_its_events_outlive_the_process(tmp_path):
    async with Store.open(url := f"sqlite:///{tmp_path}/odd name?%/berth.db") as store:
        await store.add(record_of("j1"), "{}")
        started = await store.update("j1", begin)
    async with Store.open(url) as store:
        assert await store.open_jobs() == [started]
        assert await states(store, started) == ["queued", "starting"]


async def test_writes_at_once_share_commits_and_ids_follow_their_order(store):
    commits = []
    with store.signals.calling(lambda: commits.append(1), signals.EVENTS):
        jobs = await asyncio.gather(*(store.add(record_of(f"j{n}"), "{}") for n in range(100)))
    assert [job.number for job in jobs] == [each.id for each in await store.events(0)]
    assert (len(jobs), len(commits)) == (100, 1)


async def test_of_racing_transitions_each_sees_the_last_ones_result(store):
    job = await store.add(record_of(), "{}")
    await asyncio.gather(store.update(job.id, cancel), store.update(job.id, begin))
    assert await states(store, job) == ["queued", "cancelled"]
    assert (await store.get(job.id)).attempts == ()


async def test_a_key_is_taken_once_even_in_one_commit(store):
    added = await asyncio.gather(
        *(store.add(record_of(f"j{n}"), f"[{n}]", key="k") for n in range(3))
    )
    assert [job and job.id for job in added] == ["j0", None, None]
    assert await store.with_key("k") == (added[0], "[0]")


async def test_one_bad_write_does_not_take_its_neighbours_with_it(store):
    await store.add(record_of("taken"), "{}")
    results = await asyncio.gather(
        store.add(record_of("taken"), "{}"),
        store.update("taken", lambda job: 1 / 0),
        store.update("missing", cancel),
        store.add(record_of("fine"), "{}"),
        return_exceptions=True,
    )
    assert list(map(type, results[:3])) == [sa.exc.IntegrityError, ZeroDivisionError, NotFound]
    assert [job.id for job in await store.page(10)] == ["fine", "taken"]
    assert await states(store) == ["queued", "queued"]


async def test_a_state_is_not_saved_without_its_event(store):
    job = await store.add(record_of(), "{}")
    async with store._database.writing() as connection:
        await connection.exec_driver_sql("ALTER TABLE events RENAME TO unwritable")
    with pytest.raises(Unavailable):
        await store.update(job.id, begin)
    assert await store.get(job.id) == job


async def test_a_deposed_leader_commits_nothing(store):
    job = await store.add(record_of(), "{}")
    old, new = await store.lead(), await store.lead()
    with pytest.raises(Deposed):
        await store.update(job.id, begin, epoch=old)
    assert (await store.update(job.id, begin, epoch=new)).state is State.STARTING


async def test_the_line_is_by_priority_then_age_and_leaves_out_jobs_that_back_off(store):
    later = now() + timedelta(hours=1)
    for job_id, fields in {
        "old": {},
        "urgent": {"priority": 5},
        "waits": {"priority": 9, "not_before": later},
        "new": {},
        "other": {"queue": "etl"},
    }.items():
        await store.add(record_of(job_id, **fields), "{}")
    assert [job.id for job in await store.in_line("default", 9, now())] == ["urgent", "old", "new"]
    assert await store.position(await store.get("new")) == 4
    assert await store.waiting_queues() == ["default", "etl"]
    assert await store.next_retry(now()) == later


async def test_logs_are_read_from_any_offset_and_the_oldest_can_go(store):
    job = await store.add(record_of(), "{}")
    chunks = [LogChunk(3 * n, 1, str(n), b"ab\n") for n in (1, 2, 3)]
    for chunk in chunks:
        await store.logs.append(job, chunk)
    assert await store.logs.after(job, 4) == await store.logs.tail(job, 2) == chunks[1:]
    await store.logs.forget(job, before=6)
    assert await store.logs.after(job, 0) == chunks[2:]


async def test_a_bundle_of_several_chunks_comes_back_whole(store):
    data = bytes(range(256)) * 10_000
    await asyncio.gather(*(store.bundles.put("d", io.BytesIO(data), ["a.py"]) for _ in range(2)))
    assert b"".join([chunk async for chunk in store.bundles.chunks("d")]) == data
    assert (await store.bundles.files("d"), await store.bundles.files("e")) == ({"a.py"}, None)


async def test_a_second_server_on_one_sqlite_file_is_refused(tmp_path):
    async with Store.open(url := f"sqlite:///{tmp_path}/berth.db"):
        with pytest.raises(Conflict, match="Another Berth server"):
            async with Store.open(url):
                pass
