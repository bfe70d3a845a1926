"""Servers behind a real PgBouncer."""

import asyncio
import contextlib

import pytest
from sqlalchemy.ext.asyncio import create_async_engine

from orchestrator.store import Store, signals
from orchestrator.store.migrate import upgrade
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import new_database, psql
from tests.support.servers import eventually, get_json, reaches, scrape, server
from tests.support.specs import MAIN, record_of

JOB = {"main": MAIN, "image": "spark"}


@pytest.mark.parametrize("mode", ["session", "transaction"])
async def test_three_replicas_migrate_and_run_jobs(postgres, snapshot, tmp_path, mode):
    engine = create_async_engine((url := await new_database(postgres)).replace(":", "+asyncpg:", 1))
    async with engine.begin() as connection:
        await connection.run_sync(upgrade, "0002")
    await engine.dispose()
    async with contextlib.AsyncExitStack() as stack:
        config = {"backend": "simulated", "database": stack.enter_context(pgbouncer(url, mode))}
        replicas = [
            server(tmp_path / name, config, snapshot=snapshot, job_seconds=0.01) for name in "abc"
        ]
        clients = await asyncio.gather(*map(stack.enter_async_context, replicas))

        async def run(client):
            return await client.wait((await client.submit(JOB)).id)

        jobs = await asyncio.gather(*map(run, clients * 8))
        assert {(job.state, len(job.attempts)) for job in jobs} == {("succeeded", 1)}
        assert [(await get_json(each, "/readyz"))[0] for each in clients] == [200] * 3
        assert sum([(await scrape(each))["berth_leader",] for each in clients]) == 1


async def test_a_cancel_reaches_the_leader_from_another_replica(postgres, snapshot, tmp_path):
    with pgbouncer(await new_database(postgres), "transaction") as url:
        config = {"backend": "simulated", "database": url}
        async with server(tmp_path / "a", config, snapshot=snapshot, job_seconds=999) as leader:
            await reaches(leader, (job := await leader.submit(JOB)).id, "running")
            async with server(tmp_path / "b", config, snapshot=snapshot) as follower:
                assert (await follower.cancel(job.id)).state == "cancelled"


async def test_a_server_that_falls_behind_the_ring_misses_no_change(postgres):
    with pgbouncer(direct := await new_database(postgres), "transaction") as url:
        async with Store.open(direct) as writer, Store.open(url) as reader:
            with reader.signals.listen(signals.job_changed("j1")) as changed:
                await writer.enqueue_job(record_of("j1"), "{}")
                await changed.wait()
            with reader.signals.listen("a topic that was overwritten") as changed:
                psql(direct, "UPDATE signals SET number = number + 256")
                assert await eventually(changed.is_set)
