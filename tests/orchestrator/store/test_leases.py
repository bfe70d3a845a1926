"""The lease, on real PostgreSQL."""

import asyncio
import contextlib

import asyncpg
import pytest
import sqlalchemy as sa

from orchestrator import Unavailable
from orchestrator.store import Store, leases
from orchestrator.timing import cancel_all
from tests.support.postgres import new_database, psql

# What the first release does to take the lease.
TAKE_AS_RELEASED = """
    UPDATE ledger SET epoch = epoch + 1, lease_until = extract(epoch FROM clock_timestamp()) + 600
    WHERE lease_until < extract(epoch FROM clock_timestamp()) RETURNING epoch
"""


@pytest.fixture
async def url(postgres):
    return await new_database(postgres)


@contextlib.asynccontextmanager
async def leading(store):
    lease = await store.leases.acquire()
    keeping = asyncio.create_task(store.leases.keep(lease))
    await asyncio.sleep(0)
    try:
        yield lease, keeping
    finally:
        await cancel_all(keeping)


def block_the_loop_until(url, condition):
    for _ in range(300):
        if psql(url, "SELECT pg_sleep(0.1)") == "" and condition():
            return
    raise AssertionError("it never happened")


async def test_no_lock_full_pool_or_busy_loop_holds_up_a_renewal(url):
    async with Store.open(url) as store, leading(store) as (lease, _):
        blocker = await asyncpg.connect(url)
        await blocker.execute("BEGIN; SELECT FROM ledger FOR UPDATE")
        waits = sa.text("SELECT FROM ledger FOR UPDATE")
        readers = [asyncio.create_task(store._database.rows(waits)) for _ in range(20)]
        await blocker.execute("SELECT 1")
        seen = set()

        def was_renewed_twice():
            seen.add(psql(url, "SELECT until FROM lease"))
            return len(seen) == 3

        block_the_loop_until(url, was_renewed_twice)
        lease.check()
        await blocker.close()
        await asyncio.gather(*readers)


async def test_a_leader_whose_loop_is_hung_gives_the_lease_up(url, monkeypatch):
    monkeypatch.setattr(leases, "HUNG_SECONDS", 0.5)
    async with Store.open(url) as store, leading(store) as (lease, keeping):
        block_the_loop_until(url, lambda: lease.valid_until < 0)
        with pytest.raises(Unavailable):
            lease.check()
        await keeping


async def test_a_leader_learns_that_another_has_taken_its_lapsed_lease(url):
    async with Store.open(url) as store:
        old = await store.leases.acquire()
        assert await store.leases.acquire() is None
        psql(url, "UPDATE lease SET until = 0")
        new = await store.leases.acquire()
        await store.leases.keep(old)
        await store.leases.release(old)
        assert (new.epoch, await store.leases.acquire()) == (old.epoch + 1, None)


async def test_a_server_of_the_first_release_never_leads_beside_a_newer_one(url):
    async with Store.open(url) as store:
        assert psql(url, TAKE_AS_RELEASED) == "1"
        assert await store.leases.acquire() is None
        psql(url, "UPDATE ledger SET lease_until = 0")
        assert (await store.leases.acquire()).epoch == 2
        assert psql(url, TAKE_AS_RELEASED) == ""
