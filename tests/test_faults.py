"""Jobs arrive and slots come due while servers are killed, and the API server and PostgreSQL
restart. One receiver of notifications fails now and then, and another never answers.

The API server and kube-scheduler are real. Stand-ins play the kubelets and Spark's drivers, which
create executors and print.

BERTH_FAULT_JOBS=1000 runs it in full, and BERTH_FAULT_SEED picks another order of faults.
"""

import asyncio
import contextlib
import functools
import itertools
import os
import random

import pytest
import yaml

from orchestrator.spec.schedules.cron import Timetable
from tests.support.control_plane import control_plane
from tests.support.faults import KINDS, Replica, job_of, until_it_works
from tests.support.postgres import own_postgres
from tests.support.receivers import never_answer, receiving
from tests.support.servers import eventually
from tests.support.spark_cluster import output_of, stand_in_cluster

JOBS = int(os.environ.get("BERTH_FAULT_JOBS", "80"))
SEED = int(os.environ.get("BERTH_FAULT_SEED", "1"))
WAVES = max(4, JOBS // 100)
OUTAGE_SECONDS = 2  # Before a lone server restarts. Of two, the other waits for the lease.
# By name, with the seconds between slots. Only the last can miss any, as it does in each outage.
SCHEDULES = {
    "together": (7, {"overlap": "allow"}),
    "in-turn": (9, {"overlap": "queue"}),
    "punctual": (1, {"overlap": "skip", "catchUp": "1s"}),
}


def schedule_of(name):
    seconds, fields = SCHEDULES[name]
    return job_of(0) | {"name": name, "schedule": {"cron": f"@every {seconds}s", **fields}}


async def stop_schedule(client, name):
    """Pause a schedule, and return its slots, oldest first, once all their jobs have ended."""
    await until_it_works(lambda: client.pause_schedule(name))

    async def settled():
        slots = [slot async for slot in client.slots(name)]
        if slots and slots[0].reason and slots[0].reason.code == "paused":
            return all(it.job_state.is_final for it in slots if it.job_id) and slots[::-1]
        return None

    return await eventually(lambda: until_it_works(settled), 120)


def check_slots(name, first, slots, jobs):
    """Check that no slot is lost or doubled, and that each job has its slot."""
    seconds, fields = SCHEDULES[name]
    assert [(it.slot - first).total_seconds() for it in slots] == [
        seconds * count for count in range(len(slots))
    ]
    own = sorted((job for job in jobs if job.schedule == name), key=lambda job: job.number)
    assert [(job.slot, job.id) for job in own] == [
        (it.slot, it.job_id) for it in slots if it.job_id
    ]
    causes = {it.reason.code for it in slots if it.outcome != "run"} - {"paused"}
    assert (bool(own), causes - {"overlap"}) == (
        True,
        {"too_late"} if "catchUp" in fields else set(),
    )
    if fields["overlap"] != "allow":
        assert all(a.finished_at <= b.attempts[0].created_at for a, b in itertools.pairwise(own))


@pytest.mark.timeout(300 + JOBS)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.long
async def test_nothing_is_lost_launched_twice_or_left_behind(kind, tmp_path):
    chance = random.Random(SEED)
    async with contextlib.AsyncExitStack() as stack:
        answers = itertools.cycle([200] * 30 + [503])
        hook = await stack.enter_async_context(receiving(lambda _: next(answers)))
        dead = await stack.enter_async_context(receiving(never_answer))
        config = {"backend": "direct", "placement": "enforce", "defaults": {"image": "spark"}}
        config["notify"] = [{"url": it.url, "on": ["succeeded", "missed"]} for it in (dead, hook)]
        (tmp_path / "berth.yaml").write_text(yaml.safe_dump(config))
        plane = await stack.enter_async_context(control_plane())
        # It has room for about half of a wave, so that admission holds the rest.
        spark = await stack.enter_async_context(stand_in_cluster(plane, JOBS // WAVES // 5, cpu=8))
        launched, logs = spark.drivers, {}
        postgres = stack.enter_context(own_postgres()) if kind == "postgresql" else None
        flags = ("--config", tmp_path / "berth.yaml", "--kubeconfig", plane.kubeconfig)
        flags += ("--database", postgres.url if postgres else f"sqlite:///{tmp_path}/berth.db")
        replicas = [await Replica(stack, *flags).start() for _ in range(2 if postgres else 1)]

        applied = [await replicas[0].client.apply_schedule(schedule_of(it)) for it in SCHEDULES]

        async def kill_servers():
            for replica in chance.sample(replicas, len(replicas)):
                await replica.kill()
                await asyncio.sleep(0 if postgres else OUTAGE_SECONDS)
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
        stopping = (stop_schedule(client, name) for name in SCHEDULES)
        slots = dict(zip(SCHEDULES, await asyncio.gather(*stopping), strict=True))

        async def all_jobs():
            return {job.id: job async for job in client.jobs()}

        async def all_events(job_id):
            return [event async for event in client.events(job_id)]

        async def no_orphans():
            paths = (f"/api/v1/{each}?labelSelector=berth.dev/job-id" for each in KINDS)
            return not any([(await plane.request("GET", path))["items"] for path in paths])

        jobs = await until_it_works(all_jobs)
        submitted = {job.id for job in jobs.values() if not job.schedule}
        assert (len(streams), submitted) == (JOBS, streams.keys())
        for each in applied:
            first = next(Timetable(each.cron, "UTC").after(each.created_at))
            check_slots(each.name, first, slots[each.name], jobs.values())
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
        assert streams == {job_id: stored[job_id] for job_id in submitted}

        def told(kind):
            return {it.json["id"]: it.json for it in hook.accepted if it.kind == kind}

        successes = {it[-1].id for it in stored.values() if it[-1].state == "succeeded"}
        missed = sum(slot.outcome == "missed" for slot in slots["punctual"])
        await hook.until(lambda: told("succeeded").keys() == successes, 60)
        await hook.until(lambda: sum(it["count"] for it in told("missed").values()) == missed, 60)
        ids = sorted([*(event.id for it in stored.values() for event in it), *told("missed")])
        assert ids == list(range(1, len(ids) + 1))
        await eventually(no_orphans, 120)
