"""One of two clusters is cut off amid launches, and the server is killed before it comes back.

Both API servers and both kube-schedulers are real. Stand-ins play the kubelets and Spark's drivers,
and watch each API server directly. Berth reaches `east` through a relay.
"""

import asyncio
import contextlib
from collections import defaultdict

import pytest
import yaml

from tests.support.control_plane import two_control_planes
from tests.support.faults import KINDS, Replica, job_of
from tests.support.relays import LARGE_ENV, relay_to
from tests.support.servers import eventually, log_of
from tests.support.spark_cluster import output_of, stand_in_cluster

WAVE = 10


def large_job_of(number):
    job = job_of(number)
    return job | {"env": job["env"] | LARGE_ENV}


def drivers_by_job(sparks, jobs):
    """Return the cluster of each driver that has ever existed, by its job's id."""
    found = defaultdict(list)
    for cluster, spark in sparks.items():
        for name, uids in spark.drivers.items():
            (job,) = (job for job in jobs if f"-{job.id}-" in name)
            found[job.id] += [cluster] * len(uids)
    return found


@pytest.mark.timeout(400)
@pytest.mark.long
async def test_an_outage_loses_no_job_runs_none_twice_and_holds_up_no_other_cluster(tmp_path):
    async with contextlib.AsyncExitStack() as stack:
        east, west = await stack.enter_async_context(two_control_planes())
        relay = await stack.enter_async_context(relay_to(east))
        # Neither has room for a whole wave, so both get jobs and admission holds the rest.
        sparks = {
            name: await stack.enter_async_context(stand_in_cluster(plane, nodes=2, cpu=6))
            for name, plane in (("east", east), ("west", west))
        }
        files = {"east": relay.kubeconfig(), "west": str(west.kubeconfig)}
        clusters = {name: {"kubeconfig": file} for name, file in files.items()}
        config = {"clusters": clusters, "defaults": {"image": "spark"}}
        (tmp_path / "berth.yaml").write_text(yaml.safe_dump(config))
        flags = ("--config", tmp_path / "berth.yaml", "--data-dir", tmp_path / "data")
        replica = await Replica(stack, *flags).start()
        client, ids = replica.client, []

        async def submit_wave():
            numbers = range(len(ids), len(ids) + WAVE)
            wave = await asyncio.gather(*(client.submit(large_job_of(it)) for it in numbers))
            ids.extend(job.id for job in wave)
            return {job.id for job in wave}

        async def unfinished():
            return [job async for job in client.jobs(states=["queued", "starting", "running"])]

        async def only_east_is_left():
            left = await unfinished()
            jobs = [job async for job in client.jobs()]
            assert [it for it in drivers_by_job(sparks, jobs).values() if len(it) > 1] == []
            assert left, "No job waits for east, though one was being created there."
            stay = {it.id for it in left if it.reason and "declare-lost east" in it.reason.remedy}
            return len(stay) == len(left) and stay

        async def all_have_ended():
            return not await unfinished()

        async def no_orphans():
            paths = [f"/api/v1/{each}?labelSelector=berth.dev/job-id" for each in KINDS]
            listings = [await it.request("GET", path) for it in (east, west) for path in paths]
            return not any(each["items"] for each in listings)

        await submit_wave()
        await eventually(lambda: all(spark.drivers for spark in sparks.values()), 120)
        relay.lose_answers_from_next_create()
        await submit_wave()
        await relay.until_answers_are_lost()
        await submit_wave()  # Berth has yet to notice, so it may choose east for these too.
        stuck = await eventually(only_east_is_left, 120)
        relay.go_silent()

        await replica.kill()
        await replica.start()
        after_restart = await submit_wave()
        await relay.refuse()
        assert await eventually(only_east_is_left, 120) == stuck

        await relay.restore()
        await submit_wave()
        await eventually(all_have_ended, 120)
        jobs = [await client.get(job_id) for job_id in ids]
        assert drivers_by_job(sparks, jobs) == {job.id: [job.cluster] for job in jobs}
        assert [job for job in jobs if job.state != "succeeded"] == []
        assert {job.id async for job in client.jobs()} == set(ids)
        assert {job.cluster for job in jobs if job.id in after_restart} == {"west"}
        assert {job.cluster for job in jobs if job.id in stuck} == {"east"}
        for number, job_id in enumerate(ids):
            printed = output_of(job_id, number % 3 + 1)
            assert (await log_of(client, job_id)).splitlines()[-len(printed) :] == printed
        await eventually(no_orphans, 120)
