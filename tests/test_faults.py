"""Jobs arrive while servers are killed, and the API server and PostgreSQL restart.

The API server and kube-scheduler are real. Stand-ins play the kubelets and Spark's drivers, which
create executors and print.

BERTH_FAULT_JOBS=1000 runs it in full, and BERTH_FAULT_SEED picks another order of faults.
"""

import asyncio
import contextlib
import functools
import os
import random

import pytest

from tests.support.control_plane import control_plane
from tests.support.faults import Replica, until_it_works
from tests.support.postgres import own_postgres
from tests.support.servers import eventually
from tests.support.spark_cluster import output_of, stand_in_cluster
from tests.support.specs import MAIN

JOBS = int(os.environ.get("BERTH_FAULT_JOBS", "80"))
SEED = int(os.environ.get("BERTH_FAULT_SEED", "1"))
WAVES = max(4, JOBS // 100)
KINDS = ("pods", "services", "configmaps", "secrets")


def job_of(number):
    """Return a job that is like no other."""
    executors = number % 3 + 1
    return {
        "main": MAIN,
        "name": f"job-{number}",
        "labels": {"executors": str(executors)},
        "env": {"DAY": str(number)},
        "executor": {"instances": executors},
        "driver": {"memory": f"{1024 + number}m"},
    }


@pytest.mark.timeout(300 + JOBS)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.long
async def test_nothing_is_lost_launched_twice_or_left_behind(kind, tmp_path):
    chance = random.Random(SEED)
    (tmp_path / "berth.yaml").write_text(
        "backend: direct\nplacement: enforce\ndefaults: {image: spark}"
    )
    async with contextlib.AsyncExitStack() as stack:
        plane = await stack.enter_async_context(control_plane())
        # It has room for about half of a wave, so that admission holds the rest.
        spark = await stack.enter_async_context(stand_in_cluster(plane, JOBS // WAVES // 5, cpu=8))
        launched, logs = spark.drivers, {}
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
            submit = functools.partial(client.submit, job_of(number), idempotency_key=str(number))
            job_id = (await until_it_works(submit)).id
            acknowledged.put_nowait(job_id)
            if number % 10 == 0:
                await until_it_works(lambda: client.cancel(job_id))
            streamed = []

            async def stream():  # The client resumes by itself, once it has connected at all.
                async for event in client.events(job_id, after=streamed[-1].id if streamed else 0):
                    streamed.append(event)

            async def follow_log():
                return b"".join([data async for data in client.logs(job_id, follow=True)]).decode()

            _, log = await asyncio.gather(
                *(until_it_works(it, None) for it in (stream, follow_log))
            )
            logs[job_id] = log.splitlines(), output_of(job_id, number % 3 + 1)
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
        client, pending = replicas[0].client, tasks
        while pending:
            done, pending = await asyncio.wait(pending, timeout=90, return_when="FIRST_COMPLETED")
            assert done, [job async for job in client.jobs() if not job.state.is_final][:5]
        streams = dict(task.result() for task in tasks)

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
        for job_id, (followed, printed) in logs.items():
            if jobs[job_id].cancel_requested:
                followed = [line for line in followed if not line.startswith("--- berth:")]
                printed = printed[: len(followed)]
            assert followed == printed
        stored = {
            job_id: await until_it_works(functools.partial(all_events, job_id)) for job_id in jobs
        }
        assert streams == stored
        ids = sorted(event.id for events in stored.values() for event in events)
        assert ids == list(range(1, len(ids) + 1))
        await eventually(no_orphans, 120)
