"""A real streaming query, replaced by its next run."""

import pytest

from tests.support.servers import log_matching, log_of, reaches

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

STREAM = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("INFO")
rows = spark.readStream.format("rate").load()
query = rows.writeStream.foreachBatch(lambda batch, n: print("batch", n, batch.count(), flush=True))
query.trigger(processingTime="1 second").start().awaitTermination()
"""
# It outlasts the time in which a cancel would have deleted the executors.
PRE_STOP = {"preStop": {"exec": {"command": ["sh", "-c", "sleep 4"]}}}


async def test_the_old_driver_stops_spark_itself_and_is_gone_before_the_new_one_starts(lab):
    client = await lab.berth()
    template = {"spec": {"containers": [{"name": "spark", "lifecycle": PRE_STOP}]}}
    old = await lab.submit(client, STREAM, replace=True, driver={"podTemplate": template})
    await log_matching(client, old, r"batch 1 \d")
    new = await client.rerun(old)
    await reaches(client, new.id, "starting")
    assert not await lab.leftovers(old)
    assert (await client.get(old)).state == "cancelled"
    working, stopping, _ = (await log_of(client, old)).partition(
        "Invoking stop() from shutdown hook"
    )
    assert stopping
    assert "Lost executor" not in working
