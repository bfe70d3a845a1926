"""Executors' output outlives their pods, and can be followed while they run."""

import contextlib

import pytest

from tests.support.servers import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")

SECRET = "hunter2-correct-horse"
# The first executor dies, and the task then fails on the second, which stays up.
SOURCE = """import os, signal, sys, time
from pyspark import SparkContext, TaskContext

def task(_):
    number = TaskContext.get().attemptNumber()
    print(f"try {number} with {os.environ['DB_PASSWORD']}", file=sys.stderr, flush=True)
    if number == 0:
        time.sleep(1)  # For the JVM to pass the line on.
        os.kill(int(open(f"/proc/{os.getppid()}/stat").read().split()[3]), signal.SIGKILL)
        time.sleep(60)
    while not os.path.exists("/signal/go") or not open("/signal/go").read():
        time.sleep(0.1)
    raise ValueError("bad row")

SparkContext().range(1, numSlices=1).foreach(task)
"""


async def output_of(client, job_id, executor, until=None):
    text = ""
    async with contextlib.aclosing(
        client.logs(job_id, executor=executor, follow=until is not None)
    ) as log:
        async for data in log:
            text += data.decode()
            if until and until in text:
                break
    return text


async def test_the_output_of_an_executor_that_died_and_of_one_whose_task_failed(lab):
    client = await lab.berth()
    field = {"path": "go", "fieldRef": {"fieldPath": "metadata.annotations['go']"}}
    spec = {
        "containers": [{"name": "spark", "volumeMounts": [{"name": "go", "mountPath": "/signal"}]}],
        "volumes": [{"name": "go", "downwardAPI": {"items": [field]}}],
    }
    job_id = await lab.submit(
        client,
        SOURCE,
        env={"DB_PASSWORD": SECRET},
        sparkConf={"spark.task.maxFailures": 2},
        executor={"podTemplate": {"spec": spec}},
    )
    assert "try 1 with [redacted]\n" in await output_of(client, job_id, 2, until="[redacted]\n")

    name = (await client.get(job_id)).attempts[0].name

    async def first_is_deleted():
        return await lab.kube.get(f"{lab.core}/pods/{name}-exec-1") is None

    await eventually(first_is_deleted)
    listed = [(it.id, it.running, it.failure) for it in await client.executors(job_id)]
    assert listed == [(1, False, "It exited with status 137."), (2, True, None)]

    await lab.kube.patch(
        f"{lab.core}/pods/{name}-exec-2", {"metadata": {"annotations": {"go": "1"}}}
    )
    job = await client.wait(job_id)
    assert (job.state, job.attempts[0].failed_executor) == ("failed", 2)
    assert f"`berth logs {job_id} --executor 2`" in job.reason.remedy

    async def nothing_is_left():
        return not await lab.leftovers(job_id)

    await eventually(nothing_is_left)
    first, second = [await output_of(client, job_id, executor) for executor in (1, 2)]
    assert "try 0 with [redacted]\n" in first
    assert "ValueError: bad row" in second
    assert SECRET not in first + second
