import asyncio
import contextlib
import io
import itertools
from datetime import timedelta

import pytest
import sqlalchemy as sa

from orchestrator import NotFound
from orchestrator.scheduler import lifecycle
from orchestrator.spec.config import Retention
from orchestrator.store import schema
from tests.support.clocks import now
from tests.support.specs import record_of

MIB = 2**20
MOST_ROWS, MOST_BYTES = 2000, 4 * MIB
TABLES = schema.logs, schema.events, schema.bundle_chunks


async def ended_job(store, name, log_sizes=(), events=0):
    await store.enqueue_job(record_of(name), "{}", key=name)
    job = await store.update_job(name, lambda job: lifecycle.cancel(job, now()))
    chunks = [
        {"job": job.number, "stop": stop, "attempt": 1, "cursor": "", "data": bytes(size)}
        for size, stop in zip(log_sizes, itertools.accumulate(log_sizes), strict=True)
    ]
    more_events = [
        {"id": 10**6 * job.number + number, "job": job.number, "is_final": False, "data": "{}"}
        for number in range(events)
    ]
    async with store._database.writing() as transaction:
        await transaction.run_for_each(schema.logs.insert(), chunks)
        await transaction.run_for_each(schema.events.insert(), more_events)
    return job


async def stored(store):
    """Return the rows and the bytes of all logs, events and bundles."""
    rows = size = 0
    for table in TABLES:
        query = sa.select(sa.func.count(), sa.func.sum(sa.func.length(table.c.data)))
        ((count, total),) = await store._database.rows(query)
        rows, size = rows + count, size + (total or 0)
    return rows, size


@contextlib.contextmanager
def after_each_commit(store, look):
    writing = store._database.writing

    @contextlib.asynccontextmanager
    async def observed():
        async with writing() as transaction:
            yield transaction
        store._database.writing = writing  # So that `look` may write too.
        await look()
        store._database.writing = observed

    store._database.writing = observed
    try:
        yield
    finally:
        store._database.writing = writing


async def expire(store, days=31):
    await store.delete_expired(Retention(), now() + timedelta(days))


@pytest.mark.parametrize("what", ["logs", "jobs", "the oldest output"])
async def test_a_step_deletes_a_bounded_number_of_rows_and_bytes(store, what):
    jobs = [
        await ended_job(store, "many", [1] * 2500, events=2500),
        await ended_job(store, "large", [MIB] * 6),
    ]
    await store.bundles.put("d", io.BytesIO(bytes(6 * MIB)), [])
    totals = [await stored(store)]

    async def count():
        totals.append(await stored(store))

    with after_each_commit(store, count):
        if what == "the oldest output":
            for job in jobs:
                await store.logs.delete_before(job, 6 * MIB)
        else:
            await expire(store, 15 if what == "logs" else 31)
    for before, after in itertools.pairwise(totals):
        assert before[0] - after[0] <= MOST_ROWS
        assert before[1] - after[1] <= MOST_BYTES
    assert [await store.logs.read_after(job, 0) for job in jobs] == [[], []]
    assert (totals[-1] == (0, 0)) == (what == "jobs")


async def test_a_job_is_gone_before_any_part_of_it_and_a_later_pass_finishes(store):
    job = await ended_job(store, "old", [1] * 2500)
    whole = await stored(store)

    async def stop_halfway():
        if await stored(store) != whole:
            raise asyncio.CancelledError

    with after_each_commit(store, stop_halfway), pytest.raises(asyncio.CancelledError):
        await expire(store)
    assert await store.logs.read_after(job, 0)
    with pytest.raises(NotFound):
        await store.get_job("old")
    assert await store.list_jobs(9) == []
    assert await store.livy_index.count() == 0
    assert await store.livy_index.find_by_number(job.number) is None
    assert await store.find_by_idempotency_key("old") is None

    await expire(store, days=0)  # Though its time is no longer up.
    assert await stored(store) == (0, 0)


async def test_a_half_deleted_bundle_is_not_served_and_an_upload_makes_it_whole(store):
    data = bytes(range(256)) * 4096 * 6
    await store.bundles.put("d", io.BytesIO(data), ["a.py"])
    await store._database.write(schema.bundles.update().values(uploaded_at=0))
    download, seen = store.bundles.chunks("d"), []
    await anext(download)

    async def upload_again():
        if not seen:
            seen.extend([await store.bundles.size("d"), await store.bundles.touch("d")])
            assert (await stored(store))[0], "the bundle went in one step"
            with pytest.raises(NotFound):
                await anext(download)
            await store.bundles.put("d", io.BytesIO(data), ["a.py"])

    with after_each_commit(store, upload_again):
        await expire(store, days=0)
    assert seen == [None, False]
    assert b"".join([chunk async for chunk in store.bundles.chunks("d")]) == data
