"""Three real Spark jobs whose drivers would leave no room for an executor."""

import asyncio

import pytest

from simulator.quantity import parse_quantity
from tests.support.servers import event_where, log_of

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

COUNT = "from pyspark import SparkContext\nprint('counted', SparkContext().range(10).count())"


async def submit_burst(lab, placement):
    nodes = (await lab.kube.call("GET", "/api/v1/nodes"))["items"]
    if len(nodes) > 1:
        pytest.skip("needs a cluster of one node")
    millicores = parse_quantity(nodes[0]["status"]["allocatable"]["cpu"]) * 1000
    sizes = {
        "driver": {"coreRequest": f"{int(millicores * 0.25)}m"},
        "executor": {"coreRequest": f"{int(millicores * 0.3)}m"},
    }
    client = await lab.berth(placement=placement)
    return client, [await lab.submit(client, COUNT, **sizes) for _ in range(3)]


async def test_with_placement_off_every_driver_waits_for_an_executor_and_says_so(lab):
    client, ids = await submit_burst(lab, "off")
    for job_id in ids:
        stalled = await event_where(client, job_id, lambda e: e.state == "running" and e.reason)
        assert stalled.reason.code == "unschedulable"
        assert "Insufficient cpu" in stalled.reason.message


async def test_with_placement_enforced_all_three_finish(lab):
    client, ids = await submit_burst(lab, "enforce")
    held = await event_where(client, ids[-1], lambda event: event.reason)
    assert held.state == "queued"
    for job in await asyncio.gather(*map(client.wait, ids)):
        assert (job.state, len(job.attempts)) == ("succeeded", 1)
        assert "counted 10" in await log_of(client, job.id)
