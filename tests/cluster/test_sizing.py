"""Under `sizing: auto`, real Spark jobs get the memory that they lack, and lose what they don't.

`benchmarks/sizing.py` takes the same jobs further, which is too slow for every change.
"""

import asyncio

import pytest

from orchestrator.scheduler import usage_sampler
from orchestrator.sizing.samples import highest
from orchestrator.spec.fields import ROLES
from simulator.quantity import parse_quantity
from tests.cluster.support import QUICK_JVM
from tests.support import hungry_jobs
from tests.support.servers import eventually, log_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

ONE_TRY = {"spark.task.maxFailures": 1}
ROOM_FOR_PYTHON = {"memoryOverhead": "1g"}  # It gets a copy of what the driver collects.
UNTIL_LABELLED = """
kubernetes = spark._jvm.io.fabric8.kubernetes.client.KubernetesClientBuilder().build()
own_pod = kubernetes.pods().withName(spark.conf.get("spark.kubernetes.driver.pod.name"))
while "measured" not in own_pod.get().getMetadata().getLabels():
    time.sleep(0.2)
"""


async def succeeded(client, job_id):
    job = await client.wait(job_id)
    assert job.state == "succeeded", f"{job.reason}\n{(await log_of(client, job_id))[-3000:]}"
    return job


async def measured_usage(lab, client, job_id):
    """Let the job end once its work is in a sample, as what follows the last one is lost."""

    async def has_seen_the_work():
        job = await client.get(job_id)
        assert not job.state.is_final, await log_of(client, job_id)
        usage = job.attempts and job.attempts[0].usage
        used = usage and usage.executor and usage.executor.used
        return used and used.cpu_seconds > 0.5 and used.peak_python_mib

    await eventually(has_seen_the_work, 120)
    driver = lab.pod(job_id, "driver")["metadata"]["name"]
    await lab.kube.patch(f"{lab.core}/pods/{driver}", {"metadata": {"labels": {"measured": ""}}})
    (attempt,) = (await succeeded(client, job_id)).attempts
    return attempt.usage


@pytest.mark.timeout(400)
async def test_jobs_that_run_out_of_memory_heal_and_then_need_one_attempt(lab):
    client = await lab.berth({"sizing": "auto", "sparkConf": ONE_TRY})

    async def heals(name, source, role, memory, **fields):
        first = await succeeded(client, await lab.submit(client, source, name=name, **fields))
        failed, *_, last = first.attempts
        assert (failed.out_of_memory.role, failed.out_of_memory.memory) == (role, memory)
        before, after = (each.usage.role(role).requested for each in (failed, last))
        assert after.mib_of(memory) >= 2 * before.mib_of(memory)
        pod = lab.pods[f"{last.name}-{'driver' if role == 'driver' else 'exec-1'}"]
        limit = pod["spec"]["containers"][0]["resources"]["limits"]["memory"]
        assert parse_quantity(limit) == after.memory_mib * 2**20
        return first

    _, first, _ = await asyncio.gather(
        heals("heap", hungry_jobs.EXECUTOR_HEAP, "executor", "heap"),
        heals("python", hungry_jobs.PYTHON_MEMORY, "executor", "overhead"),
        heals("driver", hungry_jobs.COLLECTING, "driver", "heap", driver=ROOM_FOR_PYTHON),
    )
    (only,) = (await succeeded(client, (await client.rerun(first.id)).id)).attempts
    assert only.usage.executor.requested == first.attempts[-1].usage.executor.requested


@pytest.mark.timeout(400)
async def test_an_oversized_job_is_measured_and_then_shrinks(lab, monkeypatch):
    monkeypatch.setattr(usage_sampler, "_STORED_EVERY", 0)
    client = await lab.berth({"sizing": "auto"})
    large = {"memory": "4g", "javaOptions": QUICK_JVM}
    source, runs = hungry_jobs.MODEST + UNTIL_LABELLED, []
    for _ in range(3):
        job_id = await lab.submit(client, source, args=[1], executor=large)
        runs.append(await measured_usage(lab, client, job_id))
    assert [each.executor.requested.heap_mib for each in runs] == [4096, 4096, 2880]

    driver, executor = (highest([each.role(role).used for each in runs]) for role in ROLES)
    assert 30 < driver.peak_retained_mib <= driver.peak_heap_mib < 512
    assert 50 < executor.peak_heap_mib < executor.peak_total_mib < 4096
    assert min(driver.peak_python_mib, executor.peak_python_mib) > 20
    assert min(driver.cpu_seconds, executor.cpu_seconds, executor.task_seconds) > 0.5
    total = (await client.usage()).total
    assert total.attempts == len(runs)
    assert 0 < total.gib_hours_used < total.gib_hours_requested / 2
    assert "executor:\n  memory:" in (await client.advice(job_id)).paste
