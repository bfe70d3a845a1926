"""The `simulated` backend under autoscalers and priorities, through a real server."""

import json

import pytest

from tests.simulator.objects import pod, priority_class
from tests.simulator.replay.pools import AGENT, TYPES, node_pool, small_node
from tests.support.servers import event_where, eventually, get_json, reaches
from tests.support.specs import MAIN, node, write_snapshot

HIGH = {"podTemplate": {"spec": {"priorityClassName": "high"}}}


@pytest.fixture(autouse=True)
def _quick_start(monkeypatch):
    """Let drivers ask for executors at once, although their jobs outlast the test."""
    monkeypatch.setattr("orchestrator.backends.simulated._START_UP_SHARE", 0)


async def submit(client, driver=None, **executor):
    job = {"main": MAIN, "driver": driver or {}, "executor": {"instances": 1, **executor}}
    return (await client.submit(job | {"retryDelay": 0})).id


async def executor_nodes(client, job_id, running):
    async def nodes():
        executors = (await client.get(job_id)).attempts[-1].executors
        return executors and executors.running == running and [executors.nodes]

    await reaches(client, job_id, "running")
    return (await eventually(nodes))[0]


async def has_nodes(client, names):
    _, answer = await get_json(client, "/v1/nodes")
    return [it["name"] for it in answer["items"]] == names


def karpenter(tmp_path, *objects):
    (types := tmp_path / "types.json").write_text(json.dumps(TYPES))
    snapshot = write_snapshot(tmp_path / "karpenter.yaml", AGENT, *objects)
    return {"cluster": snapshot, "instanceTypes": str(types)}


async def test_karpenter_adds_nodes_with_daemons_and_removes_them_when_empty(simulated, tmp_path):
    async with simulated(job_seconds=600, **karpenter(tmp_path, node_pool())) as client:
        job_id = await submit(client, instances=5, cores=3)
        # The DaemonSet's pod leaves the driver's node too little for an executor.
        assert await executor_nodes(client, job_id, 5) == {"spark-new-2": 5}
        await client.cancel(job_id)
        await eventually(lambda: has_nodes(client, []))


async def test_an_empty_node_of_the_snapshot_frees_the_limit(simulated, tmp_path):
    pool = node_pool(used={"cpu": "4"}, cpu=16)
    async with simulated(**karpenter(tmp_path, pool, *small_node())) as client:
        job = await client.wait(await submit(client, {"cores": 8}))
    assert (job.state, job.attempts[0].driver_node) == ("succeeded", "spark-new-1")


async def test_a_preempted_driver_is_a_disruption(simulated, tmp_path):
    objects = node("a", 3), priority_class("high", 9), pod("tenant", nodeName="a", priority=-1)
    snapshot = write_snapshot(tmp_path / "full.yaml", *objects)
    async with simulated(job_seconds=600, cluster=snapshot) as client:
        low = await submit(client)
        await executor_nodes(client, low, 1)
        high = await submit(client, HIGH, cores=2, **HIGH)
        assert await executor_nodes(client, high, 1) == {"a": 1}
        await event_where(client, low, lambda it: it.reason and it.reason.code == "evicted")
        await client.cancel(high)

        async def is_retried():
            return len((await client.get(low)).attempts) == 2

        await eventually(is_retried)


async def test_a_preempted_executor_is_replaced(simulated, tmp_path):
    snapshot = write_snapshot(tmp_path / "full.yaml", node("a", 4), priority_class("high", 9))
    async with simulated(job_seconds=600, cluster=snapshot) as client:
        low = await submit(client, HIGH, instances=3)
        await executor_nodes(client, low, 3)
        high = await submit(client, HIGH, **HIGH)
        await executor_nodes(client, low, 1)
        await client.cancel(high)
        assert await executor_nodes(client, low, 3) == {"a": 3}
        assert len((await client.get(low)).attempts) == 1
