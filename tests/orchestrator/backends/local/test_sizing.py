"""Real `spark-submit`: measuring, healing and executors' output work on a laptop too."""

import pytest

from tests.support import hungry_jobs
from tests.support.artifacts import write_files
from tests.support.servers import eventually, log_of, server

pytestmark = pytest.mark.long

# Objects count as retained once they have left Eden. The first collection may only make room for
# them in the old generation.
COLLECT_GARBAGE = """
spark._jvm.System.gc()
spark._jvm.System.gc()
"""
UNTIL_TOLD = """
import os
spark.sparkContext.range(1, numSlices=1).foreach(lambda _: time.sleep(2))
while not os.path.exists(os.environ["GO"]):
    time.sleep(0.1)
"""


async def test_a_driver_heals_and_is_measured(tmp_path):
    source = hungry_jobs.DRIVER_HEAP + COLLECT_GARBAGE + UNTIL_TOLD
    base = write_files(tmp_path / "code", {"job.py": source})
    job = {"main": "job.py", "sizing": "auto", "retryDelay": 0, "driver": {"memory": "512m"}}
    async with server(tmp_path / "data") as client:
        job_id = (await client.submit(job | {"env": {"GO": str(tmp_path / "go")}}, base=base)).id

        async def has_seen_the_task():
            attempts = (await client.get(job_id)).attempts
            used = attempts[1:] and attempts[1].usage.driver.used
            return used and used.task_seconds >= 2

        await eventually(has_seen_the_task, 150)
        (tmp_path / "go").touch()
        job = await client.wait(job_id)
        assert job.state == "succeeded", await log_of(client, job_id)
    assert [it.usage.driver.requested.heap_mib for it in job.attempts] == [512, 1024]
    assert 608 < job.attempts[1].usage.driver.used.peak_retained_mib <= 1024


async def test_an_isolated_worker_s_limit_is_raised_and_its_output_saved(tmp_path):
    base = write_files(tmp_path / "code", {"job.py": hungry_jobs.PYTHON_MEMORY})
    conf = {"spark.executor.pyspark.memory": "600m", "spark.task.maxFailures": 1}
    job = {"main": "job.py", "sizing": "auto", "retryDelay": 0, "sparkConf": conf}
    async with server(tmp_path / "data", isolate=True) as client:
        job = await client.wait(
            (await client.submit(job | {"executor": {"instances": 1}}, base=base)).id
        )
        assert job.state == "succeeded", await log_of(client, job.id)
        assert [it.usage.executor.requested.python_mib for it in job.attempts] == [600, 1216]
        assert job.attempts[0].failed_executor == 0
        assert b"MemoryError" in b"".join([it async for it in client.logs(job.id, executor=0)])
