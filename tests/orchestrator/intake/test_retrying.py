import asyncio

import pytest

from orchestrator import BerthError, Forbidden, InvalidInput
from tests.orchestrator.api.requests import JOB, problem


async def ids_of(client):
    return [job.id async for job in client.jobs()][::-1]


async def test_a_key_gives_its_job_until_that_fails_or_is_cancelled(simulated, database):
    async with simulated(job_seconds=10**6, database=database) as client:
        failed = await client.submit(JOB | {"timeout": "1s"}, retry_key="k")
        assert (await client.wait(failed.id)).state == "failed"
        cancelled = await client.submit(JOB, retry_key="k")
        assert (await client.submit(JOB | {"args": ["new"]}, retry_key="k")).id == cancelled.id
        await client.cancel(cancelled.id)
        racing = (client.submit(JOB | {"args": [n % 2]}, retry_key="k") for n in range(8))
        (last,) = {job.id for job in await asyncio.gather(*racing)}
        assert await ids_of(client) == [failed.id, cancelled.id, last]


async def test_a_job_that_has_succeeded_keeps_its_key_over_a_restart(simulated):
    async with simulated() as client:
        first = await client.wait((await client.submit(JOB, retry_key="k")).id)
    async with simulated() as client:
        again = await client.submit(JOB, retry_key="k")
        assert (again.id, again.state) == (first.id, "succeeded")


async def test_an_idempotency_key_is_another_key_and_keeps_a_job_that_was_cancelled(team):
    ann = team["ann"]
    plain = await ann.cancel((await ann.submit(JOB, idempotency_key="k")).id)
    assert (await ann.submit(JOB, retry_key="k")).id != plain.id
    assert (await ann.submit(JOB, idempotency_key="k")).id == plain.id


async def test_each_user_has_keys_of_their_own_and_a_viewer_has_none(team):
    ann, ops = [await team[user].submit(JOB, retry_key="k") for user in ("ann", "ops")]
    assert ann.id != ops.id
    with pytest.raises(Forbidden):
        await team["wall"].submit(JOB, retry_key="k")


async def test_a_dry_run_or_a_refused_job_queues_nothing_and_the_key_still_works(team):
    ann = team["ann"]
    first = await ann.cancel((await ann.submit(JOB, retry_key="k")).id)
    assert (await ann.submit(JOB, retry_key="k", dry_run=True)).state == "queued"
    with pytest.raises(InvalidInput):
        await ann.submit(JOB | {"queue": "none"}, retry_key="k")
    second = await ann.submit(JOB, retry_key="k")
    assert await ids_of(ann) == [first.id, second.id]


async def test_a_wrong_key_or_two_keys_are_refused(team):
    with pytest.raises(BerthError, match="both an idempotency key and a retry key"):
        await team["ann"].submit(JOB, idempotency_key="a", retry_key="b")
    with pytest.raises(InvalidInput, match="The retry key is not ASCII"):
        await team["ann"].submit(JOB, retry_key="é")
    headers = {"Berth-Retry-Key": "k" * 256}
    status, _ = await problem(team.request("ann", "POST", "/v1/jobs", json=JOB, headers=headers))
    assert (status, await ids_of(team["ann"])) == (400, [])
