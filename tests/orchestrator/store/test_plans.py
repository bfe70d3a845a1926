import asyncio
from datetime import timedelta

import sqlalchemy as sa

from orchestrator import State
from orchestrator.plan import Origin
from orchestrator.scheduler import lifecycle
from orchestrator.spec.config import Retention
from orchestrator.store import Store, schema
from orchestrator.store.plans import StoredPlan
from simulator.rules.retries import Blame
from tests.support.clocks import now
from tests.support.specs import begin_attempt, plan_of, record_of

ORIGINS = [Origin("args", ["a"], "job")]


async def begin(store, job, **fields):
    stored = StoredPlan(plan_of(attempt=lifecycle.next_attempt(job), **fields), {"KEY": "hush-1"})
    job = await store.begin_attempt(
        job.id,
        lambda job: begin_attempt(job, stored.plan),
        stored.to_row(job, ORIGINS),
        epoch=None,
    )
    return job, stored


def succeed(job):
    return lifecycle.settle(lifecycle.conclude(job, State.SUCCEEDED, None, Blame.JOB, now()), now())


def remove(job):
    return lifecycle.mark_removed(job, 1)


async def count_plans(store):
    return (await store._database.rows(sa.select(sa.func.count()).select_from(schema.plans)))[0][0]


async def test_a_plan_lasts_as_long_as_its_attempt_and_its_origins_as_long_as_its_job(store):
    job, stored = await begin(store, await store.enqueue_job(record_of(), "{}"))
    await store.update_job(job.id, succeed)
    assert StoredPlan.decode((await store.plans.get_encoded([job]))[job.number]) == stored
    await store.update_job(job.id, remove)
    assert await store.plans.get_encoded([job]) == {}
    assert await store.plans.get_origins(job, 1) == ORIGINS
    await store.delete_expired(Retention(), now() + timedelta(days=31))
    assert await count_plans(store) == 0


async def test_no_plan_is_stored_for_an_attempt_that_a_cancel_forestalls(store):
    job = await store.enqueue_job(record_of(), "{}")
    await asyncio.gather(
        store.update_job(job.id, lambda job: lifecycle.cancel(job, now())), begin(store, job)
    )
    assert await count_plans(store) == 0


async def test_an_erased_plan_is_gone_from_a_sqlite_file(tmp_path):
    def is_on_disk():
        return any(b"hush-" in file.read_bytes() for file in tmp_path.iterdir())

    async with Store.open(url := f"sqlite:///{tmp_path}/berth.db") as store:
        job = await store.enqueue_job(record_of(), "{}")
        await begin(store, job, env={"PASSWORD": "hush-2" * 5000})
    assert is_on_disk()
    async with Store.open(url) as store:
        await store.update_job(job.id, lambda job: remove(succeed(job)))
    assert not is_on_disk()
