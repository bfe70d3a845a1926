"""No number of jobs that wait for something hides a job that could start."""

import asyncio

import pytest

from orchestrator.scheduler import planning, queue_front
from simulator.rules.lines import LINE_DEPTH
from tests.support.clocks import SkippingClock
from tests.support.servers import config_of, eventually, reaches, server_and_client
from tests.support.specs import MAIN, node, pod_spec, write_snapshot

ON_GPU = {"main": MAIN, "executor": {"instances": 1, "gpu": {"quantity": 1}}}
SMALL = {"main": MAIN, "executor": {"instances": 1}}


@pytest.fixture
def start(tmp_path):
    gpu = node("gpu", labels={"pool": "gpu"})
    gpu["status"]["allocatable"]["nvidia.com/gpu"] = "1"
    snapshot = write_snapshot(tmp_path / "cluster.yaml", node("idle", cpu=64), gpu)

    def start(clock=None, **config):
        config = {"backend": "simulated", **config}
        options = {"snapshot": snapshot, "job_seconds": 10**6}
        return server_and_client(tmp_path / "data", config, clock or SkippingClock(), **options)

    return start


async def submit_all(client, jobs):
    return sorted(await asyncio.gather(*map(client.submit, jobs)), key=lambda job: job.number)


def unlike(job, count):
    return [job | {"env": {"DAY": str(n)}, "labels": {"day": str(n)}} for n in range(count)]


async def test_a_small_job_passes_hundreds_that_wait_for_a_gpu_and_they_keep_their_order(
    start, monkeypatch
):
    async with start(clock := SkippingClock()) as (_, berth):
        live, *waiting = await submit_all(berth, unlike(ON_GPU, 450))
        await reaches(berth, (await berth.submit(SMALL)).id, "running")
        clock.skip(minutes=5)  # They are overdue now, so room is kept for them.
        await reaches(berth, (await berth.submit(SMALL)).id, "running")

        async def last_has_the_first_s_reason():
            first, last = [(await berth.get(waiting[index].id)).reason for index in (0, -1)]
            return first and first.code == "reserved" and first == last

        await eventually(last_has_the_first_s_reason)
        await berth.set_priority(waiting[300].id, 1)
        for following in (waiting[300], waiting[0], waiting[1]):
            await berth.cancel(live.id)
            await reaches(berth, (live := following).id, "running")
    planned, plan_queued = [], planning.plan_queued

    async def counted(context, platform, records):
        planned.extend(records)
        return await plan_queued(context, platform, records)

    monkeypatch.setattr(queue_front, "plan_queued", counted)
    async with start() as (_, berth):  # The lines are stored, so the next leader need not sort.
        await reaches(berth, (await berth.submit(SMALL)).id, "running")
    assert len(planned) < 3 * LINE_DEPTH


async def test_a_small_job_passes_any_number_that_each_wait_for_something_else(start, monkeypatch):
    monkeypatch.setattr(queue_front, "NEW_JOBS_A_CYCLE", 5)
    async with start() as (_, berth):
        await submit_all(berth, [ON_GPU | {"driver": {"memory": f"{n}m"}} for n in range(600, 640)])
        await reaches(berth, (await berth.submit(SMALL)).id, "running")


async def test_a_job_that_wants_no_gpu_passes_those_that_the_queue_s_gpu_limit_holds(start):
    queues = {"default": {"limits": {"nvidia.com/gpu": 1}}}
    async with start(clock := SkippingClock(), queues=queues) as (_, berth):
        await submit_all(berth, [ON_GPU] * 3)
        clock.skip(minutes=5)
        await reaches(berth, (await berth.submit(SMALL)).id, "running")


async def test_a_long_line_starts_in_order_of_priority_when_a_limit_is_raised(start):
    def limited(cpu):
        return {"backend": "simulated", "queues": {"default": {"limits": {"cpu": cpu}}}}

    async def count(state):
        return len([job async for job in berth.jobs(states=[state])])

    async def all_have_a_reason():
        return all([job.reason async for job in berth.jobs(states=["queued"])])

    async def as_many_run_as_fit():
        return await count("running") == 20

    async with start(**limited(2)) as (server, berth):
        await reaches(berth, (await berth.submit(SMALL)).id, "running")
        urgent = await submit_all(berth, unlike(SMALL | {"priority": 1}, 40))
        await berth.submit(SMALL | {"driver": {"memory": "700m"}})
        await eventually(all_have_a_reason)
        await server.replace_config(config_of(**limited(40)))
        await eventually(as_many_run_as_fit)
        running = [job.id async for job in berth.jobs(states=["running", "starting"])]
        assert running[-2::-1] == [job.id for job in urgent[:19]]


async def test_a_job_far_back_leaves_its_line_when_an_edit_changes_what_it_needs(start):
    wants_gpu = {"executor": {"gpu": {"quantity": 1}}}
    async with start(defaults=wants_gpu) as (server, berth):
        await submit_all(berth, [ON_GPU] * 40)
        last = await berth.submit(SMALL)
        await reaches(
            berth,
            (await berth.submit(SMALL | {"executor": {"gpu": {"quantity": 0}}})).id,
            "running",
        )
        assert (await berth.get(last.id)).state == "queued"
        await server.replace_config(config_of(backend="simulated"))
        await reaches(berth, last.id, "running")


async def test_a_long_line_that_has_lost_its_nodes_fails_after_one_timeout(start, tmp_path):
    async def none_is_queued():
        return not [job async for job in berth.jobs(states=["queued"])]

    async def has_no_place():
        reason = (await berth.get(jobs[0].id)).reason
        return reason and reason.code == "node_label_mismatch"

    async with start() as (_, berth):
        await berth.pause("default")
        jobs = await submit_all(berth, [SMALL | pod_spec(nodeSelector={"pool": "gpu"})] * 50)
    write_snapshot(tmp_path / "cluster.yaml", node("idle"))
    async with start(clock := SkippingClock()) as (_, berth):
        await berth.resume("default")
        await eventually(has_no_place)
        clock.skip(minutes=11)
        await eventually(none_is_queued)
        assert {job.reason.code async for job in berth.jobs()} == {"node_label_mismatch"}
