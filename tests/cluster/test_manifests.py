"""What a manifest leaves to the operator's webhook, to Spark or to the kubelet, on `direct`."""

import json

import pytest

from tests.support.artifacts import write_files
from tests.support.servers import log_matching, reaches
from tests.support.specs import manifest_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHOW = """
import json, os, sys, pyspark
spark = pyspark.SparkContext()

def seen(_):
    conf = open(os.path.join(os.environ["SPARK_CONF_DIR"], "marker")).read()
    return {"conf": conf, "log": os.environ["LOG"]}

(executor,) = spark.parallelize([0], 1).map(seen).collect()
found = {"args": sys.argv[1:], "name": spark.appName, "id": spark.applicationId}
print("found:", json.dumps({**found, "driver": seen(0), "executor": executor}), flush=True)
"""
LOG4J = """
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = from the ConfigMap: %m%n
"""


async def test_variables_ids_and_the_spark_config_map_reach_real_pods(lab):
    await lab.create("configmaps", "files", data={"marker": "own", "log4j2.properties": LOG4J})
    bucket = {
        "name": "BUCKET",
        "valueFrom": {"configMapKeyRef": {"name": "files", "key": "marker"}},
    }
    manifest = manifest_of(
        mainApplicationFile="job.py",
        image=lab.site.image,
        arguments=["s3a://$(BUCKET)/in", "$$(BUCKET)"],
        sparkConfigMap="files",
        driver={
            "env": [bucket, {"name": "LOG", "value": "$(SPARK_APPLICATION_ID).log"}],
            "annotations": {"app": "{{APP_ID}}"},
            "memoryLimit": "2g",
        },
        executor={
            "env": [{"name": "LOG", "value": "$(SPARK_EXECUTOR_ID).log"}],
            "annotations": {"pod": "{{APP_ID}}-{{EXECUTOR_ID}}"},
        },
    )
    client = await lab.berth()
    base = write_files(lab.folder / "code", {"job.py": SHOW})
    job_id = (await client.submit(manifest, base=base)).id
    assert await log_matching(client, job_id, "from the ConfigMap: ")
    found = json.loads((await log_matching(client, job_id, r"found: (.*)\n"))[1])
    app_id = found.pop("id")
    assert found == {
        "args": ["s3a://own/in", "$(BUCKET)"],
        "name": "etl",
        "driver": {"conf": "own", "log": f"{app_id}.log"},
        "executor": {"conf": "own", "log": "1.log"},
    }
    driver, executor = lab.pod(job_id, "driver"), lab.pod(job_id, "executor")
    assert driver["metadata"]["annotations"]["app"] == app_id
    assert executor["metadata"]["annotations"]["pod"] == f"{app_id}-1"
    assert driver["spec"]["containers"][-1]["resources"]["limits"]["memory"] == "2Gi"
    await reaches(client, job_id, "succeeded")
