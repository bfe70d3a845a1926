"""A real Spark job with dynamic allocation, beside another job in a queue with a limit."""

import pytest

from tests.cluster.support import SLEEP
from tests.support.servers import event_where, reaches, reason_with

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

# Its two tasks end only once both run, and so on two executors. The driver then idles.
TWO_AT_ONCE = """
import socket, threading, time
from pyspark import SparkContext

spark = SparkContext()
server = socket.create_server(("", 0))
address = spark.getConf().get("spark.driver.host"), server.getsockname()[1]

def meet():
    for each in [server.accept()[0] for _ in range(2)]:
        each.close()

threading.Thread(target=meet).start()
spark.range(2, numSlices=2).foreach(lambda _: socket.create_connection(address).recv(1))
time.sleep(600)
"""


async def test_spark_grows_only_into_free_room_and_what_it_gives_back_is_free(lab):
    client = await lab.berth(queues={"default": {"limits": {"pods": 4}}})
    await reaches(client, other := await lab.submit(client, SLEEP), "running")  # It counts for two.
    job_id = await lab.submit(
        client,
        TWO_AT_ONCE,
        dynamicAllocation={"enabled": True, "maxExecutors": 500},
        sparkConf={"spark.dynamicAllocation.executorIdleTimeout": "3s"},
    )
    assert "uses 4 of its limit of 4" in (await reason_with(client, job_id, "queue_limit")).message
    assert lab.pod(job_id, "executor")["spec"]["schedulingGates"]

    await client.cancel(other)
    await event_where(client, job_id, lambda it: it.executors and it.executors.running == 2)
    await reaches(client, await lab.submit(client, SLEEP), "starting")
    job = await client.get(job_id)
    assert (job.state, job.executors.running < 2) == ("running", True)
