"""A burst on a real API server and kube-scheduler, with a stand-in for the kubelet and drivers."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.plan import Attempt, predict_pod
from orchestrator.platform import Platform
from orchestrator.scheduler.admission import Admission
from orchestrator.scheduler.planning import plan_next_attempt
from orchestrator.spec import Config
from tests.support.clocks import now
from tests.support.control_plane import control_plane
from tests.support.servers import eventually, server
from tests.support.specs import MAIN, job_of, node, plan_of, record_of
from tests.support.stand_ins import stand_in_spark

JOBS, INSTANCES = 40, 2
JOB = {"main": MAIN, "image": "spark", "executor": {"instances": INSTANCES, "cores": 2}}


def executor_pod(job_id, number):
    pod = predict_pod(plan_of(attempt=Attempt(job_id), **JOB), "executor")
    pod["metadata"]["name"] += f"-{number}"
    return pod


@pytest.fixture
async def cluster():
    async with control_plane() as plane:
        for name in "abcd":
            await plane.create(node(name, cpu=8))
        await plane.start_scheduler()
        gate = asyncio.Event()
        async with stand_in_spark(plane, executor_pod, INSTANCES, gate):
            yield plane, gate


def berth(plane, folder, kubeconfig=None, **config):
    return server(
        folder, {"backend": "direct", **config}, kubeconfig=str(kubeconfig or plane.kubeconfig)
    )


async def test_it_decides_while_every_thread_of_the_shared_pool_is_busy():
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    config, is_decided, admission = Config(placement="off"), threading.Event(), Admission()
    target = Target(config, SimpleNamespace(max_running=None), ClusterView())
    platform = Platform.of(config, [target], None)
    job, _ = plan_next_attempt(platform, record_of(), job_of())
    other_work = asyncio.get_running_loop().run_in_executor(None, is_decided.wait)
    try:
        async with asyncio.timeout(30):
            (decision,) = await admission.decide(platform, [job], 1, now())
    finally:
        is_decided.set()
        admission.close()
    assert (decision.action, await other_work) == ("launch", True)


@pytest.mark.long
async def test_a_burst_deadlocks_with_placement_off_and_all_finishes_with_enforce(
    cluster, tmp_path
):
    plane, gate = cluster

    async def burst(client):
        return [job.id for job in await asyncio.gather(*(client.submit(JOB) for _ in range(JOBS)))]

    async def counts(client, condition):
        return condition([job async for job in client.jobs()])

    async with berth(plane, tmp_path / "off", placement="off") as client:
        ids = await burst(client)
        await eventually(
            lambda: counts(client, lambda jobs: sum(j.state == "running" for j in jobs) == 32)
        )
        gate.set()
        await eventually(lambda: counts(client, lambda jobs: all(job.reason for job in jobs)))
        stuck = [job async for job in client.jobs()]
        assert {job.reason.code for job in stuck} == {"unschedulable"}
        assert not any(
            job.state.is_final or (job.executors and job.executors.nodes) for job in stuck
        )
        await asyncio.gather(*map(client.cancel, ids))

    async with berth(plane, tmp_path / "enforce") as client:
        jobs = await asyncio.gather(*map(client.wait, await burst(client)))
    assert {(job.state, len(job.attempts)) for job in jobs} == {("succeeded", 1)}


async def test_a_driver_is_kept_off_the_only_node_that_its_executors_fit(tmp_path):
    async with control_plane() as plane:
        await plane.create(node("small", cpu=1))
        await plane.create(node("big", cpu=4))
        await plane.start_scheduler()
        (gate := asyncio.Event()).set()
        async with (
            stand_in_spark(plane, executor_pod, INSTANCES, gate),
            berth(plane, tmp_path) as client,
        ):
            job = await client.wait((await client.submit(JOB)).id)
    assert (job.state, job.attempts[0].driver_node) == ("succeeded", "small")


async def test_without_the_right_to_read_nodes_berth_says_so_once_and_launches(
    cluster, tmp_path, caplog
):
    plane, gate = cluster
    gate.set()
    rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"
    rules = [{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}]
    await plane.request("POST", f"{rbac}/roles", {"metadata": {"name": "berth"}, "rules": rules})
    binding = {
        "roleRef": {"kind": "Role", "name": "berth"},
        "subjects": [{"kind": "Group", "name": "system:serviceaccounts"}],
    }
    await plane.request("POST", f"{rbac}/rolebindings", {"metadata": {"name": "berth"}, **binding})
    kubeconfig = await plane.kubeconfig_of("default", "berth")

    async with berth(plane, tmp_path, kubeconfig) as client:
        jobs = [await client.wait((await client.submit(JOB)).id) for _ in range(2)]
    assert [job.state for job in jobs] == ["succeeded"] * 2
    assert caplog.text.count("may not read nodes") == 1
