import pytest

from tests.support.servers import eventually, reaches, scrape, server
from tests.support.specs import MAIN

JOB = {"main": MAIN, "image": "spark"}


async def test_depth_waits_and_outcomes_by_cause(simulated):
    async with simulated(job_seconds=600, maxRunning=1, queues={"etl": {}}) as client:
        await client.wait((await client.submit(JOB | {"timeout": "0.1s", "retries": 1})).id)
        await reaches(client, (await client.submit(JOB)).id, "running")
        queued = [await client.submit(JOB | {"queue": "etl"}) for _ in range(3)]
        await client.cancel(queued[0].id)
        found = await scrape(client)
    expected = {
        ("berth_jobs", "etl", "queued"): 2,
        ("berth_jobs", "default", "queued"): 0,
        ("berth_jobs", "default", "running"): 1,
        ("berth_jobs_submitted_total", "etl"): 3,
        ("berth_jobs_ended_total", "cancelled", "etl", "cancelled"): 1,
        ("berth_jobs_ended_total", "timeout", "default", "failed"): 1,
        ("berth_attempts_ended_total", "timeout", "default", "failed"): 2,
        ("berth_queue_wait_seconds_count", "default"): 3,
        ("berth_start_seconds_count", "default"): 3,
        ("berth_launch_seconds_count",): 3,
        ("berth_leader",): 1,
    }
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.asyncio(loop_scope="session")
@pytest.mark.parametrize("backend", ["direct", "operator"])
async def test_each_launch_times_the_watch(plane, namespace, tmp_path, backend):
    async def has_timed_all():
        return (await scrape(client))["berth_watch_lag_seconds_count",] == 5

    config = {"backend": backend, "namespace": namespace, "placement": "off"}
    async with server(tmp_path, config, kubeconfig=str(plane.kubeconfig)) as client:
        for _ in range(5):
            await client.submit(JOB)
        await eventually(has_timed_all)
        assert (await scrape(client))["berth_watches_down",] == 0


@pytest.mark.asyncio(loop_scope="session")
async def test_a_watch_that_is_refused_counts_as_down(plane, namespace, tmp_path):
    async def is_down():
        return (await scrape(client))["berth_watches_down",] == 1

    config = {"backend": "direct", "namespace": namespace, "placement": "off"}
    powerless = await plane.kubeconfig_of(namespace, "powerless")
    async with server(tmp_path, config, kubeconfig=str(powerless)) as client:
        assert await eventually(is_down)
