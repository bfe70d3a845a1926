"""Real Spark through a server that has a second cluster, which is simulated."""

import pytest

from tests.support.servers import event_where, log_of
from tests.support.specs import node, write_snapshot

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

SUM = """
from pyspark import SparkContext

print("sum:", SparkContext().range(101, numSlices=2).sum())
"""


async def test_spark_runs_on_the_cluster_that_can_take_it_and_its_events_say_why(lab):
    too_small = write_snapshot(lab.folder / "small.yaml", node("tiny", memory="256Mi"))
    client = await lab.berth(clusters={"small": {"snapshot": str(too_small)}, "real": {}})
    job = await client.wait(job_id := await lab.submit(client, SUM))
    assert (job.state, [it.cluster for it in job.attempts]) == ("succeeded", ["real"]), job.reason
    assert "sum: 5050" in await log_of(client, job_id)
    assert lab.pod(job_id, "executor")

    started = await event_where(client, job_id, lambda it: it.state == "starting")
    assert (started.cluster, started.action.type) == ("real", "dispatch")
    assert "to the cluster real, which has the most room" in started.action.detail
    assert "small has room for 0 of its executors" in started.action.detail
