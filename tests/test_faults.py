"""Jobs arrive while servers are killed, and the API server and PostgreSQL restart.

BERTH_FAULT_JOBS=1000 runs it in full, and BERTH_FAULT_SEED picks another order of faults.
"""

import asyncio
import contextlib
import functools
import os
import random

import pytest

from tests.support.control_plane import control_plane
from tests.support.faults import Replica, counting_kubelet, until_it_works
from tests.support.postgres import own_postgres
from tests.support.servers import eventually
from tests.support.specs import MAIN

JOBS = int(os.environ.get("BERTH_FAULT_JOBS", "80"))
SEED = int(os.environ.get("BERTH_FAULT_SEED", "1"))
WAVES = max(4, JOBS // 100)
KINDS = ("pods", "services", "configmaps", "secrets")


@pytest.mark.timeout(300 + JOBS)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_nothing_is_lost_launched_twice_or_left_behind(kind, tmp_path):
    chance, may_end = random.Random(SEED), asyncio.Event()
    may_end.set()
    (tmp_path / "berth.yaml").write_text(
        "backend: direct\nplacement: off\ndefaults: {image: spark}"
    )
    async with contextlib.AsyncExitStack() as stack:
        plane = await stack.enter_async_context(control_plane())
        launched = await stack.enter_async_context(counting_kubelet(plane, "default", may_end))
        postgres = stack.enter_context(own_postgres()) if kind == "postgresql" else None
        flags = ("--config", tmp_path / "berth.yaml", "--kubeconfig", plane.kubeconfig)
        flags += ("--database", postgres.url if postgres else f"sqlite:///{tmp_path}/berth.db")
        replicas = [await Replica(stack, *flags).start() for _ in range(2 if postgres else 1)]

        async def kill_servers():
            for replica in chance.sample(replicas, len(replicas)):
                await replica.kill()
                await replica.start()

        async def restart_postgres():
            await asyncio.to_thread(postgres.crash)
            await asyncio.to_thread(postgres.start)

        async def one_job(number, client, acknowledged):
            submit = functools.partial(client.submit, {"main": MAIN}, idempotency_key=str(number))
            job_id = (await until_it_works(submit)).id
            acknowledged.put_nowait(job_id)
            if number % 10 == 0:
                await until_it_works(lambda: client.cancel(job_id))
            streamed = []

            async def stream():  # The client resumes by itself, once it has connected at all.
                async for event in client.events(job_id, after=streamed[-1].id if streamed else 0):
                    streamed.append(event)

            await until_it_works(stream)
            return job_id, streamed

        faults = [
            kill_servers,
            plane.restart_api,
            kill_servers,
            restart_postgres if postgres else kill_servers,
        ]
        tasks = []
        for wave in range(WAVES):
            numbers, acknowledged = (
                range(wave * JOBS // WAVES, (wave + 1) * JOBS // WAVES),
                asyncio.Queue(),
            )
            before = len(launched)
            for number in numbers:
                tasks.append(
                    asyncio.create_task(
                        one_job(number, chance.choice(replicas).client, acknowledged)
                    )
                )
            for _ in range(chance.randrange(1, len(numbers))):
                await acknowledged.get()
            if wave % 2 == 0:  # Strike amid the launches, rather than amid the submissions.
                await eventually(lambda before=before: len(launched) > before + 2, 120)
            await faults[wave % len(faults)]()
        streams = dict(await asyncio.gather(*tasks))

        client = replicas[0].client

        async def all_jobs():
            return {job.id: job async for job in client.jobs()}

        async def all_events(job_id):
            return [event async for event in client.events(job_id)]

        async def no_orphans():
            paths = (f"/api/v1/{each}?labelSelector=berth.dev/job-id" for each in KINDS)
            return not any([(await plane.request("GET", path))["items"] for path in paths])

        jobs = await until_it_works(all_jobs)
        assert (len(streams), jobs.keys()) == (JOBS, streams.keys())
        assert [
            job for job in jobs.values() if job.state != "succeeded" and not job.cancel_requested
        ] == []
        assert max(len(job.attempts) for job in jobs.values()) == 1
        assert [name for name, uids in launched.items() if len(uids) > 1] == []
        stored = {
            job_id: await until_it_works(functools.partial(all_events, job_id)) for job_id in jobs
        }
        assert streams == stored
        ids = sorted(event.id for events in stored.values() for event in events)
        assert ids == list(range(1, len(ids) + 1))
        await eventually(no_orphans, 120)
