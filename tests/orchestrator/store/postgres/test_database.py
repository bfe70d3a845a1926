"""Failover, to a real streaming standby."""

import asyncio
import contextlib
import functools

import pytest

from orchestrator import Unavailable
from tests.support.faults import until_it_works
from tests.support.postgres import own_postgres, psql
from tests.support.servers import eventually, get_json, reaches, reason_with
from tests.support.specs import MAIN

JOB = {"main": MAIN, "image": "spark"}


@pytest.fixture
def pair():
    with own_postgres() as primary, own_postgres(standby_of=primary) as standby:
        yield primary, standby, f"postgresql://berth@{standby.address},{primary.address}/postgres"


async def catch_up(standby, primary):
    written = psql(primary.url, "SELECT pg_current_wal_lsn()")
    await eventually(
        lambda: psql(standby.url, f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t"
    )


async def readiness_becomes(client, code):
    async def is_so():
        return (await get_json(client, "/readyz"))[1].get("code") == code

    await eventually(is_so)


async def test_berth_leaves_a_read_only_server_for_the_standby_and_holds_no_job(pair, simulated):
    primary, standby, url = pair
    async with simulated(job_seconds=999, database=url, maxRunning=1) as client:
        running, queued = await client.submit(JOB), await client.submit(JOB)
        await reaches(client, running.id, "running")
        await asyncio.gather(*(client.get(running.id) for _ in range(20)))  # Fills the pool.

        read_only = "ALTER SYSTEM SET default_transaction_read_only = on"
        psql(primary.url, read_only, "SELECT pg_reload_conf()")
        await readiness_becomes(client, "database_read_only")
        with pytest.raises(Unavailable, match="read-only"):
            await client.submit(JOB)
        await catch_up(standby, primary)
        standby.promote()
        await readiness_becomes(client, None)

        later = await asyncio.gather(*(client.submit(JOB) for _ in range(10)))
        assert sorted(job.number for job in later) == list(range(3, 13))
        assert len((await client.cancel(running.id)).attempts) == 1
        await reaches(client, queued.id, "running")


async def test_a_failover_that_loses_commits_is_a_restore(pair, simulated):
    primary, standby, url = pair
    async with simulated(job_seconds=999, database=url, maxRunning=1) as client:
        first, second = await client.submit(JOB), await client.submit(JOB)
        await reaches(client, first.id, "running")
        await catch_up(standby, primary)
        standby.crash()
        await client.cancel(first.id)
        await reaches(client, second.id, "running")
        lost = await client.submit(JOB)

        async with contextlib.aclosing(client.events(second.id)) as events:
            async for event in events:
                if event.state == "running":
                    break
            primary.crash()
            standby.start()
            standby.promote()
            new = await until_it_works(functools.partial(client.submit, JOB))
            assert new.number > lost.number
            async for event in events:  # From the first again, as its last id is lost.
                if event.reason and event.reason.code == "database_restored":
                    break
        assert await reason_with(client, second.id, "database_restored")
        assert (await client.get(second.id)).attempts == ()
