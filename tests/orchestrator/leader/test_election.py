"""Replicas on real PostgreSQL and a real API server."""

import asyncio
import contextlib
import signal

import pytest

from orchestrator.plan import Attempt, predict_pod
from tests.support.artifacts import write_files
from tests.support.faults import Replica, counting_kubelet
from tests.support.postgres import new_database
from tests.support.servers import eventually, reaches
from tests.support.specs import MAIN, plan_of
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

JOB = {"main": MAIN, "image": "spark"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=lambda how: how.name)
@pytest.mark.long
async def test_another_replica_takes_over_and_the_old_leader_does_no_harm(
    plane, namespace, postgres, tmp_path, how
):
    write_files(
        tmp_path, {"berth.yaml": f"namespace: {namespace}\nplacement: off", "code/job.py": ""}
    )
    flags = (
        "--config",
        tmp_path / "berth.yaml",
        "--backend=direct",
        "--kubeconfig",
        plane.kubeconfig,
    )
    flags += ("--database", await new_database(postgres))
    may_end, pods = asyncio.Event(), f"/api/v1/namespaces/{namespace}/pods"
    async with contextlib.AsyncExitStack() as stack:
        launched = await stack.enter_async_context(counting_kubelet(plane, namespace, may_end))
        leader = await Replica(stack, *flags).start()
        adopted = await leader.client.submit(JOB)
        await reaches(leader.client, adopted.id, "running")
        client = (await Replica(stack, *flags).start()).client
        shipped = await client.submit(JOB | {"main": "job.py"}, base=tmp_path / "code")
        await reaches(client, shipped.id, "running")

        burst = [job.id for job in await asyncio.gather(*(client.submit(JOB) for _ in range(20)))]
        leader.process.send_signal(how)
        try:
            may_end.set()
            later = await client.submit(JOB)
            jobs = await asyncio.gather(
                *map(client.wait, [adopted.id, shipped.id, later.id, *burst])
            )
        finally:
            with contextlib.suppress(ProcessLookupError):
                leader.process.send_signal(signal.SIGCONT)
        assert {(job.state, len(job.attempts)) for job in jobs} == {("succeeded", 1)}
        if how is signal.SIGSTOP:  # It wakes as a follower.
            assert (
                await leader.client.wait((await leader.client.submit(JOB)).id)
            ).state == "succeeded"
            assert [await client.get(job.id) for job in jobs] == jobs
        assert {len(uids) for uids in launched.values()} == {1}

        async def is_gone():
            return not await objects_of(plane, pods, adopted.id)

        await eventually(is_gone)
        in_flight = predict_pod(plan_of({"namespace": namespace}, Attempt(adopted.id)), "driver")
        await plane.create(in_flight)
        await eventually(is_gone)
