"""Replicas on real PostgreSQL and a real API server."""

import asyncio
import contextlib
import signal

import pytest
import pytest_asyncio

from orchestrator.plan import Attempt, predict_pod
from tests.support.artifacts import write_files
from tests.support.faults import Replica, counting_kubelet
from tests.support.postgres import new_database
from tests.support.proxies import LARGE_REQUEST_BYTES, stand_in_proxy
from tests.support.servers import eventually, reaches
from tests.support.specs import MAIN, plan_of
from tests.support.stand_ins import objects_of

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.long]

JOB = {"main": MAIN, "image": "spark"}


@pytest_asyncio.fixture(loop_scope="session")
async def start_replica(plane, namespace, postgres, tmp_path):
    write_files(tmp_path, {"berth.yaml": f"namespace: {namespace}\nplacement: off"})
    flags = ("--config", tmp_path / "berth.yaml", "--backend=direct")
    flags += ("--database", await new_database(postgres))
    async with contextlib.AsyncExitStack() as stack:

        async def start(kubeconfig=plane.kubeconfig):
            return await Replica(stack, *flags, "--kubeconfig", kubeconfig).start()

        yield start


@contextlib.contextmanager
def stopped(replica, how):
    replica.process.send_signal(how)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            replica.process.send_signal(signal.SIGCONT)


async def runs_a_job(client):
    return (await client.wait((await client.submit(JOB)).id)).state == "succeeded"


async def until_removed(plane, namespace, job):
    async def is_gone():
        return not await objects_of(plane, f"/api/v1/namespaces/{namespace}/pods", job.id)

    await eventually(is_gone)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=lambda how: how.name)
async def test_another_replica_takes_over_and_the_old_leader_does_no_harm(
    plane, namespace, start_replica, tmp_path, how
):
    write_files(tmp_path, {"code/job.py": ""})
    async with counting_kubelet(plane, namespace, may_end := asyncio.Event()) as drivers:
        leader = await start_replica()
        adopted = await leader.client.submit(JOB)
        await reaches(leader.client, adopted.id, "running")
        client = (await start_replica()).client
        shipped = await client.submit(JOB | {"main": "job.py"}, base=tmp_path / "code")
        await reaches(client, shipped.id, "running")

        burst = [job.id for job in await asyncio.gather(*(client.submit(JOB) for _ in range(20)))]
        with stopped(leader, how):
            may_end.set()
            later = await client.submit(JOB)
            jobs = await asyncio.gather(
                *map(client.wait, [adopted.id, shipped.id, later.id, *burst])
            )
        assert {(job.state, len(job.attempts)) for job in jobs} == {("succeeded", 1)}
        if how is signal.SIGSTOP:  # It wakes as a follower, perhaps halfway through sending a pod.
            assert await runs_a_job(leader.client)
            assert [await client.get(job.id) for job in jobs] == jobs
        else:
            assert set(drivers.created.values()) == {1}
        assert {drivers.started[job_id] for job_id in drivers.created} == {1}

        await until_removed(plane, namespace, adopted)
        in_flight = predict_pod(plan_of({"namespace": namespace}, Attempt(adopted.id)), "driver")
        await plane.create(in_flight)
        await until_removed(plane, namespace, adopted)


async def test_a_driver_that_arrives_after_its_job_has_ended_never_starts_and_is_deleted(
    plane, namespace, start_replica
):
    (may_end := asyncio.Event()).set()
    async with (
        stand_in_proxy("http") as proxy,
        counting_kubelet(plane, namespace, may_end) as drivers,
    ):
        leader = await start_replica(plane.kubeconfig_through(proxy))
        assert await runs_a_job(leader.client)
        client, proxy.release = (await start_replica()).client, asyncio.Event()
        job = await client.submit(JOB | {"env": {"PADDING": "x" * LARGE_REQUEST_BYTES}})
        await proxy.is_holding.wait()
        with stopped(leader, signal.SIGSTOP):
            ended = await client.wait(job.id)
            await until_removed(plane, namespace, job)
            proxy.release.set()
            await eventually(lambda: drivers.created[job.id] == 2)
        await until_removed(plane, namespace, job)
        assert await runs_a_job(leader.client)  # It has woken.
        assert (ended.state, drivers.started[job.id]) == ("succeeded", 1)
        assert await client.get(job.id) == ended
