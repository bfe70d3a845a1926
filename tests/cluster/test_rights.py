"""What a driver does less often is within the chart's rights too."""

import asyncio

import pytest

from orchestrator.kube import Reflector
from orchestrator.timing import cancel_all
from tests.support.servers import eventually, log_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

CLAIM = "spark.kubernetes.executor.volumes.persistentVolumeClaim.data"
STOP_AT_THE_FIRST_CLAIM = """
import time, pyspark
spark = pyspark.SparkContext()
kubernetes = spark._jvm.io.fabric8.kubernetes.client.KubernetesClientBuilder().build()
while kubernetes.persistentVolumeClaims().list().getItems().isEmpty():
    time.sleep(0.2)
spark.stop()
"""


async def test_a_driver_makes_claims_on_demand_and_deletes_them_as_it_stops(lab):
    deleted = []
    watch = Reflector(
        lab.kube, f"{lab.core}/persistentvolumeclaims", lambda _: None, deleted.append
    )
    lab.stack.push_async_callback(cancel_all, asyncio.create_task(watch.run()))
    conf = {
        f"{CLAIM}.mount.path": "/data",
        f"{CLAIM}.options.claimName": "OnDemand",
        f"{CLAIM}.options.storageClass": "never-provisioned",
        f"{CLAIM}.options.sizeLimit": "1Gi",
        "spark.scheduler.minRegisteredResourcesRatio": 0,
    }
    client = await lab.berth(placement="off")
    # With its pod kept, it is not the garbage collector that deletes the claim.
    job_id = await lab.submit(client, STOP_AT_THE_FIRST_CLAIM, sparkConf=conf, cleanupAfter="1h")
    job, log = await client.wait(job_id), await log_of(client, job_id)
    assert job.state == "succeeded", log
    assert "is forbidden" not in log
    await eventually(lambda: deleted)
