import asyncio
from datetime import timedelta

import orjson
import pytest
import sqlalchemy as sa

from orchestrator import Unavailable
from orchestrator.spec.config import Retention
from orchestrator.store import JobFilter, indexing, schema
from tests.support.clocks import now
from tests.support.specs import MAIN, record_of


async def forget_the_index(store):
    """Leave the jobs as an older Berth would have stored them."""
    for statement in (
        schema.jobs.update().values(summary=None, submitted_at=None),
        schema.job_terms.delete(),
        schema.job_blocks.delete(),
    ):
        await store._database.write(statement)


async def count(store, table):
    return (await store._database.rows(sa.select(sa.func.count()).select_from(table)))[0][0]


async def test_older_jobs_are_found_with_their_labels_and_without_their_secrets(store):
    spec = {
        "main": MAIN,
        "labels": {"team": "data"},
        "driver": {"podTemplate": {"metadata": {"labels": {"tier": "gold"}}}},
        "args": ["--day", "1", "--password", "hunter2hunter2"],
    }
    await store.enqueue_job(record_of("j1", user="ann"), orjson.dumps(spec).decode())
    await store.enqueue_job(record_of("garbled", user="ann"), '{"main": []}')
    await forget_the_index(store)
    assert len(await store.list_jobs(9, JobFilter(user="ann", until=now()))) == 2
    (job,) = await store.list_jobs(9, JobFilter(labels=(("team", "data"), ("tier", "gold"))))
    assert job.private_args == ("--day", "1", "--password", "[redacted]")


async def test_a_filter_is_refused_and_never_incomplete_while_many_jobs_lack_an_index(store):
    records = (record_of(f"j{n}", user="ann") for n in range(1200))
    await asyncio.gather(*(store.enqueue_job(each, "{}") for each in records))
    await forget_the_index(store)
    with pytest.raises(Unavailable, match="still indexing"):
        await store.list_jobs(2000, JobFilter(user="ann"))
    assert len(await store.list_jobs(2000, JobFilter(queue="default"))) == 1200
    while await store.index_older_jobs():
        pass
    assert len(await store.list_jobs(2000, JobFilter(user="ann"))) == 1200


async def test_retention_takes_a_job_s_index_with_it(store):
    labels = {f"key-{n}": "x" for n in range(70)}  # More rows than one insert can hold.
    ended = {"state": "failed", "finished_at": now(), "user": "ann", "labels": labels}
    records = (record_of(f"j{n}", **ended) for n in range(indexing.BLOCK_JOBS + 1))
    await asyncio.gather(*(store.enqueue_job(each, "{}") for each in records))
    await store.enqueue_job(record_of("kept"), "{}")
    assert await count(store, schema.job_blocks) == 2
    await store.delete_expired(Retention(), now() + timedelta(days=99))
    assert [await count(store, it) for it in (schema.job_terms, schema.job_blocks)] == [1, 1]
    assert [job.id for job in await store.list_jobs(9, JobFilter(until=now()))] == ["kept"]
