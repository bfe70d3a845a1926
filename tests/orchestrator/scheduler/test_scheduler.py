"""The real API, store and scheduler, on the `simulated` backend."""

import asyncio

import pytest

from orchestrator import BerthError, InvalidInput, Unavailable
from orchestrator.backends.simulated import SimulatedRun
from orchestrator.scheduler.admission import Admission
from orchestrator.store import Store
from orchestrator.store.statements import Statements
from tests.support.servers import event_where, eventually, log_of, reaches, reason_with
from tests.support.specs import MAIN, node, record_of, rule, write_snapshot

SPOT = {
    "interruptible": {"requirement": rule("spot", "Exists")},
    "nonInterruptible": {"requirement": rule("spot", "DoesNotExist")},
    "retryDelay": 0,
}


async def submit(client, cores=1, instances=1, **fields):
    job = {"main": MAIN, "executor": {"cores": cores, "instances": instances}, **fields}
    return (await client.submit(job)).id


async def test_a_job_goes_through_its_states_and_its_pods_are_placed(simulated):
    async with simulated() as client:
        job_id = await submit(client, instances=3)
        states = [event.state async for event in client.events(job_id)]
        assert list(dict.fromkeys(states)) == ["queued", "starting", "running", "succeeded"]
        assert sum((await client.get(job_id)).attempts[0].executors.nodes.values()) == 3
        assert "exec-3 on " in await log_of(client, job_id)


async def test_higher_priorities_go_first_and_a_queued_job_can_be_cancelled(simulated):
    async with simulated(job_seconds=600, maxRunning=1, placement="off") as client:
        blocker = await submit(client)
        await reaches(client, blocker, "running")
        low, high, unwanted = [await submit(client, priority=priority) for priority in (0, 5, 9)]
        assert (await client.get(low)).position == 3
        assert (await client.cancel(unwanted)).attempts == ()
        await client.cancel(blocker)
        await reaches(client, high, "running")
        assert (await client.get(low)).state == "queued"


async def test_the_intent_is_on_disk_before_the_launch(simulated, monkeypatch):
    stored, launch = [], SimulatedRun.launch

    async def look_first(run, plan, check_lease):
        stored.append(await client.get(plan.attempt.job_id))
        await launch(run, plan, check_lease)

    monkeypatch.setattr(SimulatedRun, "launch", look_first)
    async with simulated() as client:
        job = await client.wait(await submit(client))
    assert (stored[0].state, stored[0].attempts[0].name) == ("starting", job.attempts[0].name)


async def test_one_bad_job_never_stops_the_others(simulated, monkeypatch, tmp_path):
    async with Store.open(f"sqlite:///{tmp_path}/data/berth.db") as store:
        await store.enqueue_job(record_of("garbled"), '{"main": 1, "what": 2}')
    launch, outages = SimulatedRun.launch, [Unavailable("It is down.", remedy="Wait.")]

    async def unreliable(run, plan, check_lease):
        if plan.name.startswith("buggy"):
            raise RuntimeError("a bug")
        if plan.name.startswith("patient") and outages:
            raise outages.pop()
        await launch(run, plan, check_lease)

    monkeypatch.setattr(SimulatedRun, "launch", unreliable)
    async with simulated() as client:
        ids = [await submit(client, name=name) for name in ("buggy", "patient", "good")]
        jobs = await asyncio.gather(*map(client.wait, ["garbled", *ids]))
        assert (await reason_with(client, ids[1], "unavailable")).message == "It is down."
    codes = [job.reason and job.reason.code for job in jobs]
    assert codes == ["internal_error", "internal_error", None, None]
    assert len(jobs[2].attempts) == 1


async def test_a_scheduler_with_nothing_new_asks_the_database_nothing(simulated, monkeypatch):
    statements, bind = [], Statements.bind

    def counted(self, statement, parameters):
        statements.append(statement)
        return bind(self, statement, parameters)

    async def a_quiet_spell():
        statements.clear()
        await asyncio.sleep(1.2)  # What is tested is that nothing happens.
        return not statements

    monkeypatch.setattr(Statements, "bind", counted)
    async with simulated(job_seconds=600) as client:
        await reaches(client, await submit(client, cores=7, instances=2), "running")
        await event_where(client, await submit(client, cores=7), lambda event: event.reason)
        assert statements
        assert await a_quiet_spell() or await a_quiet_spell()


async def test_never_is_refused_at_submission_with_the_explanation(simulated):
    async with simulated() as client:
        with pytest.raises(BerthError) as refusal:
            await submit(client, cores=9)
        assert (refusal.value.status, refusal.value.code) == (422, "no_place")
        assert "cpu" in refusal.value.message
        assert "executor" in refusal.value.remedy
        assert [job async for job in client.jobs()] == []


async def test_with_warn_such_a_job_launches_and_its_stall_is_explained(simulated):
    async with simulated(placement="warn") as client:
        job_id = await submit(client, cores=9)
        assert "`never`" in (await client.get(job_id)).warnings[0]
        assert "executor:" in (await reason_with(client, job_id, "unschedulable")).remedy


async def test_wait_stays_queued_with_its_position_and_reason_until_there_is_room(simulated):
    async with simulated(job_seconds=600) as client:
        hog = await submit(client, cores=7, instances=2)
        await reaches(client, hog, "running")
        waiter = await submit(client, cores=6)
        await event_where(client, waiter, lambda event: event.reason)
        job = await client.get(waiter)
        assert (job.state, job.position) == ("queued", 1)
        await client.cancel(hog)
        assert (await reaches(client, waiter, "running")).reason is None


async def test_reservations_survive_a_restart(simulated):
    async with simulated(job_seconds=600) as client:  # Its executors are a minute away.
        await reaches(client, await submit(client, cores=7, instances=2), "running")
    async with simulated(job_seconds=600) as client:
        assert await reason_with(client, await submit(client, cores=6), "reserved")


async def test_a_burst_that_would_deadlock_all_finishes(simulated):
    async with simulated() as client:
        ids = await asyncio.gather(*(submit(client, cores=2, instances=2) for _ in range(30)))
        jobs = await asyncio.gather(*map(client.wait, ids))
    assert {(job.state, len(job.attempts)) for job in jobs} == {("succeeded", 1)}


async def test_a_job_whose_executors_get_no_place_is_requeued_three_times(simulated):
    async with simulated(
        placement="off", startTimeout="200ms", defaults={"retryDelay": 0}
    ) as client:
        job = await client.wait(await submit(client, cores=9))
    assert (job.state, len(job.attempts), job.reason.code) == ("failed", 4, "unschedulable")


async def test_a_pool_grows_for_a_job(simulated):
    pool = {"name": "big", "maxNodes": 2, "allocatable": {"cpu": 32, "memory": "64Gi"}}
    async with simulated(nodePools=[pool]) as client:
        job = await client.wait(await submit(client, cores=20, instances=2))
    assert (job.state, len(job.attempts[0].executors.nodes)) == ("succeeded", 2)


async def test_a_queues_limit_holds_jobs_back_and_refuses_what_could_never_pass(simulated):
    async with simulated(
        job_seconds=600, placement="off", queues={"etl": {"limits": {"cpu": 3}}}
    ) as client:
        first, second = [await submit(client, queue="etl") for _ in range(2)]
        await reason_with(client, second, "queue_limit")
        await reaches(client, await submit(client), "running")
        with pytest.raises(InvalidInput, match="cpu"):
            await submit(client, cores=3, queue="etl")
        await client.cancel(first)
        await reaches(client, second, "running")


async def test_queues_share_by_weight(simulated):
    queues = {"heavy": {"weight": 3}, "light": {}}
    async with simulated(job_seconds=600, queues=queues) as client:
        hog = await submit(client, cores=7, instances=2, driver={"coreRequest": "1"})
        await reaches(client, hog, "running")
        ids = {await submit(client, queue=name): name for name in ["light"] * 8 + ["heavy"] * 8}
        await client.cancel(hog)
        live = await eventually(lambda: live_when_full(client))
    assert sorted(ids[job.id] for job in live) == ["heavy"] * 6 + ["light"] * 2


async def live_when_full(client):
    live = [job async for job in client.jobs(states=["starting", "running"])]
    return live if len(live) == 8 else None


@pytest.mark.parametrize("placement", ["enforce", "off"])
async def test_when_spot_has_no_room_the_job_runs_on_demand_and_says_why(
    simulated, tmp_path, placement
):
    tenant = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "tenant", "namespace": "other"},
        "spec": {
            "nodeName": "spot",
            "containers": [{"name": "c", "resources": {"requests": {"cpu": "4"}}}],
        },
    }
    cluster = write_snapshot(
        tmp_path / "full.yaml", node("spot", labels={"spot": "true"}), node("a"), tenant
    )
    async with simulated(
        cluster=cluster, placement=placement, spotFallbackAfter="300ms", defaults=SPOT
    ) as client:
        job_id = await submit(client, interruptible=True)
        assert "on demand" in (await reason_with(client, job_id, "spot_fallback")).message
        job = await client.wait(job_id)
    assert (job.state, job.attempts[-1].on_spot) == ("succeeded", False)
    assert job.attempts[-1].executors.nodes == {"a": 1}


async def test_a_job_that_ends_during_a_decision_has_the_held_one_looked_at_again(
    simulated, monkeypatch
):
    decide, has_decided, may_go_on = Admission.decide, asyncio.Event(), asyncio.Event()

    async def slowly(*arguments):
        decisions = await decide(*arguments)
        has_decided.set()
        await may_go_on.wait()
        return decisions

    async with simulated(job_seconds=600, queues={"default": {"limits": {"cpu": 2}}}) as client:
        await reaches(client, first := await submit(client), "running")
        monkeypatch.setattr(Admission, "decide", slowly)
        second = await submit(client)
        await has_decided.wait()
        await client.cancel(first)
        may_go_on.set()
        await reaches(client, second, "running")
