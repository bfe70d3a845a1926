import pytest

from orchestrator import InvalidInput
from tests.support.clocks import SkippingClock
from tests.support.postgres import new_database
from tests.support.servers import reaches, reason_with, scrape, server
from tests.support.specs import MAIN

JOB = {"main": MAIN, "queue": "etl"}
QUEUES = {"etl": {"limits": {"cpu": 4, "memory": "16Gi"}, "maxPriority": 5}, "a/{b} ü": {}}


async def queue_named(client, name):
    return next(queue for queue in await client.queues() if queue.name == name)


async def test_a_queue_shows_its_use_its_limits_and_its_backlog(simulated):
    async with simulated(10**6, clock=(clock := SkippingClock()), queues=QUEUES) as berth:
        live, waiting = await berth.submit(JOB), await berth.submit(JOB)
        await reaches(berth, live.id, "running")
        await reason_with(berth, waiting.id, "queue_limit")
        clock.skip(minutes=5)
        etl = await queue_named(berth, "etl")
        assert (etl.running, etl.queued, etl.max_priority, etl.paused) == (1, 1, 5, False)
        assert etl.limits == {"cpu": 4, "memory": 16 * 2**30}
        assert etl.used["cpu"] == 3
        assert 3 * 2**30 < etl.used["memory"] < 6 * 2**30
        assert 300 <= etl.oldest_wait < 400
        await berth.pause("etl")
        metrics = await scrape(berth)
        assert metrics["berth_queue_paused", "etl"] == 1
        assert (
            metrics["berth_queue_used", "etl", "cpu"],
            metrics["berth_queue_limit", "etl", "cpu"],
        ) == (3, 4)
        assert metrics["berth_queue_oldest_wait_seconds", "etl"] >= 300
        await berth.cancel(live.id)
        await berth.cancel(waiting.id)
        etl = await queue_named(berth, "etl")
        assert (etl.running, etl.queued, etl.used["cpu"], etl.oldest_wait) == (0, 0, 0, None)


async def test_a_pause_holds_one_queue_through_a_restart_and_leaves_its_live_job(simulated):
    async with simulated(10**6, queues={"etl": {}}) as berth:
        await reaches(berth, live := (await berth.submit(JOB)).id, "running")
        assert (await berth.pause("etl")).paused
        held = await berth.submit(JOB)
        assert (
            "berth queue resume etl" in (await reason_with(berth, held.id, "queue_paused")).remedy
        )
        assert (await berth.get(live)).state == "running"
    async with simulated(10**6, queues={"etl": {}}) as berth:
        await reaches(berth, (await berth.submit({"main": MAIN})).id, "running")
        (listed,) = [job async for job in berth.jobs(states=["queued"])]
        assert (listed.id, listed.reason.code) == (held.id, "queue_paused")
        assert not (await berth.resume("etl")).paused
        assert (await reaches(berth, held.id, "running")).reason is None


async def test_a_follower_s_pause_resume_and_priority_reach_the_leader(
    postgres, snapshot, tmp_path
):
    config = {"backend": "simulated", "database": await new_database(postgres), "maxRunning": 1}
    options = {"snapshot": snapshot, "job_seconds": 10**6}
    async with server(tmp_path / "a", config, **options) as leader:
        await leader.cancel(
            (await reaches(leader, (await leader.submit({"main": MAIN})).id, "running")).job_id
        )
        async with server(tmp_path / "b", config, **options) as follower:
            await follower.pause("default")
            first, second = [await leader.submit({"main": MAIN}) for _ in range(2)]
            await reason_with(follower, second.id, "queue_paused")
            await follower.set_priority(second.id, 1)
            await follower.resume("default")
            await reaches(follower, second.id, "running")
            assert (await follower.get(first.id)).state == "queued"
            assert (await queue_named(follower, "default")).used["cpu"] == 3


async def test_any_name_can_be_paused_and_a_wrong_one_gets_a_suggestion(simulated):
    async with simulated(queues=QUEUES) as berth:
        assert (await berth.pause("a/{b} ü")).name == "a/{b} ü"
        with pytest.raises(InvalidInput) as refusal:
            await berth.pause("etll")
        assert refusal.value.remedy == "Did you mean `etl`?"
    async with simulated() as berth:  # The config loses the queue while it is paused.
        assert not (await queue_named(berth, "a/{b} ü")).configured
        assert not (await berth.resume("a/{b} ü")).paused
        assert [queue.name for queue in await berth.queues()] == ["default"]


async def test_a_job_held_by_max_running_says_so_in_a_list_with_the_figures(simulated):
    async with simulated(10**6, clock=(clock := SkippingClock()), maxRunning=1) as berth:
        await reaches(berth, (await berth.submit({"main": MAIN})).id, "running")
        await berth.pause("default")
        held = await berth.submit({"main": MAIN})
        await reason_with(berth, held.id, "queue_paused")
        await berth.resume("default")
        clock.skip(seconds=4)
        (job,) = [it async for it in berth.jobs(states=["queued"])]
        assert job.reason == (await berth.get(held.id)).reason
        assert job.reason.code == "in_line"
        assert "Jobs running: 1. `maxRunning` allows 1." in job.reason.message
