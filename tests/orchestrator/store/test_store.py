import asyncio
import contextlib
import io
import sqlite3
from datetime import timedelta

import asyncpg
import pytest
import sqlalchemy as sa

from orchestrator import Conflict, Event, NotFound, State, Unavailable
from orchestrator.access.identity import Grant
from orchestrator.errors import TooMany
from orchestrator.plan import Attempt
from orchestrator.scheduler import lifecycle
from orchestrator.spec.config import Retention
from orchestrator.store import Store, schema, signals
from orchestrator.store.logs import LogChunk
from orchestrator.store.writer import NotLeader
from tests.support.clocks import now
from tests.support.postgres import new_database
from tests.support.specs import begin_attempt, plan_of, record_of


def begin(job):
    return begin_attempt(job, plan_of(attempt=Attempt(job.id)))


def cancel(job):
    return lifecycle.cancel(job, now())


async def states(store, job=None):
    return [Event.model_validate_json(each.data).state for each in await store.list_events(0, job)]


async def test_a_job_its_attempts_and_its_events_outlive_the_process(database):
    async with Store.open(database) as store:
        await store.enqueue_job(record_of("j1"), "{}")
        started = await store.update_job("j1", begin)
    async with Store.open(database) as store:
        assert await store.list_open_jobs() == [started]
        assert await states(store, started) == ["queued", "starting"]


async def test_writes_at_once_share_commits_and_ids_follow_their_order(store):
    commits = []
    with store.signals.subscribed(lambda: commits.append(1), signals.EVENTS):
        jobs = await asyncio.gather(
            *(store.enqueue_job(record_of(f"j{n}"), "{}") for n in range(100))
        )
    assert [job.number for job in jobs] == [each.id for each in await store.list_events(0)]
    assert len(commits) < 3 < len(jobs)


async def test_of_racing_transitions_each_sees_the_last_ones_result(store):
    job = await store.enqueue_job(record_of(), "{}")
    await asyncio.gather(store.update_job(job.id, cancel), store.update_job(job.id, begin))
    assert await states(store, job) == ["queued", "cancelled"]
    assert (await store.get_job(job.id)).attempts == ()


async def test_a_key_is_taken_once_even_in_one_commit(store):
    added = await asyncio.gather(
        *(store.enqueue_job(record_of(f"j{n}"), f"[{n}]", key="k") for n in range(3))
    )
    assert [job and job.id for job in added] == ["j0", None, None]
    assert await store.find_by_idempotency_key("k") == (added[0], "[0]")


async def test_one_bad_write_does_not_take_its_neighbours_with_it(store):
    await store.enqueue_job(record_of("taken"), "{}")
    results = await asyncio.gather(
        store.enqueue_job(record_of("taken"), "{}"),
        store.update_job("taken", lambda job: 1 / 0),
        store.update_job("missing", cancel),
        store.enqueue_job(record_of("fine"), "{}"),
        return_exceptions=True,
    )
    assert isinstance(results[0], sqlite3.IntegrityError | asyncpg.UniqueViolationError)
    assert list(map(type, results[1:3])) == [ZeroDivisionError, NotFound]
    assert [job.id for job in await store.list_jobs(10)] == ["fine", "taken"]
    assert await states(store) == ["queued", "queued"]


async def test_a_state_is_not_saved_without_its_event(store):
    job = await store.enqueue_job(record_of(), "{}")
    await store._database.write(sa.text("ALTER TABLE events RENAME TO unwritable"))
    with pytest.raises(Unavailable):
        await store.update_job(job.id, begin)
    assert await store.get_job(job.id) == job


async def test_a_deposed_leader_commits_nothing(store):
    job = await store.enqueue_job(record_of(), "{}")
    old = await store.leases.acquire()
    await store.leases.release(old)
    new = await store.leases.acquire()
    with pytest.raises(NotLeader):
        await store.update_job(job.id, begin, epoch=old.epoch)
    assert (await store.update_job(job.id, begin, epoch=new.epoch)).state is State.STARTING


async def test_logs_are_read_from_any_offset_and_the_oldest_can_go(store):
    job = await store.enqueue_job(record_of(), "{}")
    chunks = [LogChunk(3 * n, 1, str(n), b"ab\n") for n in (1, 2, 3)]
    for chunk in chunks:
        await store.logs.append(job, chunk)
    assert await store.logs.read_after(job, 4) == await store.logs.tail(job, 2) == chunks[1:]
    await store.logs.delete_before(job, 6)
    assert await store.logs.read_after(job, 0) == chunks[2:]


@pytest.mark.parametrize(("size", "count", "at_once"), [(10, 200, 128), (2**19, 5, 3)])
async def test_a_read_of_a_log_is_bounded_in_chunks_and_in_bytes(store, size, count, at_once):
    job, start = await store.enqueue_job(record_of(), "{}"), 2**40
    chunks = [LogChunk(start + size * (n + 1), 1, "", b"x" * size) for n in range(count)]
    await asyncio.gather(*(store.logs.append(job, chunk) for chunk in chunks))
    assert await store.logs.read_after(job, 0) == chunks[:at_once]


async def test_a_bundle_of_several_chunks_comes_back_whole(store):
    data = bytes(range(256)) * 10_000
    await asyncio.gather(*(store.bundles.put("d", io.BytesIO(data), ["a.py"]) for _ in range(2)))
    assert b"".join([chunk async for chunk in store.bundles.chunks("d")]) == data
    assert (await store.bundles.files("d"), await store.bundles.files("e")) == ({"a.py"}, None)


async def test_the_queue_has_a_depth_and_a_job_that_leaves_makes_room(store):
    await store.enqueue_job(record_of("first"), "{}", max_queued=1)
    with pytest.raises(TooMany):
        await store.enqueue_job(record_of("second"), "{}", key="k", max_queued=1)
    await store.update_job("first", begin)
    assert await store.enqueue_job(record_of("second"), "{}", key="k", max_queued=1)


async def test_old_logs_jobs_and_bundles_go_in_turn_and_what_is_in_use_stays(store):
    async def after(days):
        await store.delete_expired(
            Retention(logs="1d", jobs="2d", bundles="3d"), now() + timedelta(days, 1)
        )
        jobs = [job.id for job in await store.list_jobs(9)]
        return bool(await store.logs.read_after(old, 0)), jobs, await store.bundles.size("old")

    for name in ("old", "waits"):
        await store.bundles.put(name, io.BytesIO(b"x"), [])
        await store.enqueue_job(record_of(name), "{}", bundle=name, key=name)
    await store.logs.append(old := await store.update_job("old", cancel), LogChunk(1, 1, "1", b"x"))
    assert await after(0) == (True, ["waits", "old"], 1)
    assert await after(1) == (False, ["waits", "old"], 1)
    assert await after(2) == (False, ["waits"], 1)
    assert await after(3) == (False, ["waits"], None)
    assert (await states(store), await store.bundles.size("waits")) == (["queued"], 1)


async def test_a_token_is_found_by_its_secret_which_is_not_stored(store):
    token, secret = await store.tokens.create(Grant(user="etl", role="submitter", queues=("a",)))
    assert (await store.tokens.find(secret), await store.tokens.find(secret[:-1])) == (token, None)
    assert secret not in repr(await store._database.rows(sa.text("SELECT * FROM tokens")))
    await store.tokens.revoke(token.id)
    assert (await store.tokens.find(secret), await store.tokens.exist()) == (None, True)


async def test_replicas_hear_of_each_others_commits_and_only_one_leads(postgres):
    url = await new_database(postgres)
    async with contextlib.AsyncExitStack() as stack:
        one, other = await asyncio.gather(
            *(stack.enter_async_context(Store.open(url)) for _ in "12")
        )
        leases = await asyncio.gather(one.leases.acquire(), other.leases.acquire())
        assert leases.count(None) == 1
        seen, writers = [], [one, other] * 50
        with one.signals.listen(signals.EVENTS) as changed:
            writing = asyncio.gather(
                *(w.enqueue_job(record_of(f"j{n}"), "{}") for n, w in enumerate(writers))
            )
            while len(seen) < len(writers):
                await changed.wait()
                changed.clear()
                seen += [each.id for each in await one.list_events(seen[-1] if seen else 0)]
        await writing
    assert seen == list(range(1, 101))


async def test_a_second_server_on_one_sqlite_file_is_refused(tmp_path):
    async with Store.open(url := f"sqlite:///{tmp_path}/berth.db"):
        with pytest.raises(Conflict, match="Another Berth server"):
            async with Store.open(url):
                pass


@pytest.mark.parametrize("is_mid_statement", [False, True])
async def test_a_server_that_stalls_with_the_lock_does_not_stop_the_others(
    postgres, is_mid_statement
):
    url = await new_database(postgres)
    async with Store.open(url) as store, Store.open(url) as stalled:
        with pytest.raises(Unavailable):  # noqa: PT012 - it learns of its loss on committing
            async with stalled._database.writing() as transaction:
                await transaction.run(schema.counters.update().values(last_job=99))
                if (
                    is_mid_statement
                ):  # PostgreSQL now waits for the rest, and doesn't call that idle.
                    await transaction.driver.raw.prepare("SELECT 2")
                (added,) = await asyncio.gather(
                    store.enqueue_job(record_of(), "{}"), return_exceptions=True
                )
        assert added.number == 1


async def test_observers_hear_of_each_change_and_one_that_fails_holds_up_no_write(tmp_path):
    heard = []
    observers = (lambda *_: 1 / 0), lambda old, new: heard.append((old and old.state, new.state))
    async with Store.open(f"sqlite:///{tmp_path}/berth.db", *observers) as store:
        await store.enqueue_job(record_of("j1"), "{}")
        for _ in range(2):
            await store.update_job("j1", cancel)
    assert heard == [(None, "queued"), ("queued", "cancelled")]
