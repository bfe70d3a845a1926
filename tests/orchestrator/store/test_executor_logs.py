from datetime import timedelta

from orchestrator.spec.config import Retention
from orchestrator.store.executor_logs import EXECUTOR_BYTES, JOB_BYTES
from tests.support.clocks import now
from tests.support.specs import end_job, launched_job


async def test_a_job_keeps_the_latest_output_within_its_size_and_saves_none_twice(store):
    job = await launched_job(store)
    fit = JOB_BYTES // EXECUTOR_BYTES
    for executor in reversed(range(fit + 2)):
        await store.executor_logs.save(job, executor, "It died.", b"x" * EXECUTOR_BYTES)
    await store.executor_logs.save(job, 0, "Again.", b"y")
    saved = await store.executor_logs.list_saved(job)
    assert [it.executor for it in saved] == list(range(fit))
    assert await store.executor_logs.read(job, 0) == {1: b"x" * EXECUTOR_BYTES}


async def test_it_expires_with_the_driver_s_log(store):
    await store.executor_logs.save(job := await launched_job(store), 1, "It died.", b"x")
    await end_job(store, job)
    for days, kept in ((13, {1: b"x"}), (15, {})):
        await store.delete_expired(Retention(), now() + timedelta(days))
        assert await store.executor_logs.read(job, 1) == kept
