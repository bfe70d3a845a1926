"""Every stall and failure that one node can show gets its own cause, and a remedy."""

import asyncio
import re

import pytest

from orchestrator.backends.operator import backend as operator_backend
from tests.cluster.support import SLEEP, paused_kubelet
from tests.support import crds
from tests.support.servers import event_where, eventually, log_matching, log_of, reason_with

pytestmark = pytest.mark.asyncio(loop_scope="session")

COUNT = "from pyspark import SparkContext\nprint(SparkContext().range(10).count())"
TICK = """import pyspark, time
context = pyspark.SparkContext()
while True:
    print("at", time.time())
    time.sleep(1)"""
HOG = "[bytearray(b'x') * 2**25 for _ in range(100)]"
TAINT = {"key": "tests.example.com/reserved", "effect": "NoSchedule"}


def pod_spec(**spec):
    return {"podTemplate": {"spec": spec}}


async def failure(client, job_id):
    job = await client.wait(job_id)
    assert job.state == "failed", await log_of(client, job_id)
    return job.reason


async def test_an_unschedulable_driver_names_the_taint_and_starts_once_it_is_gone(lab):
    lift = await lab.mark_nodes(taint=TAINT)
    client = await lab.berth(placement="warn")
    job_id = await lab.submit(client, "print('done')")
    reason = await reason_with(client, job_id, "unschedulable")
    assert TAINT["key"] in reason.message
    assert "tolerations" in reason.remedy
    await lift()
    job = await client.wait(job_id)
    assert (job.state, job.reason) == ("succeeded", None)


async def test_an_image_that_cannot_be_pulled_is_named_and_start_timeout_ends_it(lab):
    client = await lab.berth(startTimeout="8s")
    job_id = await lab.submit(client, SLEEP, image="localhost:1/spark:none")
    stalled = await event_where(client, job_id, lambda event: event.reason)
    assert (stalled.state, stalled.reason.code) == ("starting", "image_pull")
    reason = await failure(client, job_id)
    assert "startTimeout" in reason.message
    assert "localhost:1/spark:none" in reason.message
    assert not [name for name in await lab.leftovers(job_id) if name.endswith("-driver")]


async def test_a_missing_service_account(lab):
    client = await lab.berth()
    reason = await failure(client, await lab.submit(client, SLEEP, serviceAccount="nobody"))
    assert reason.code == "missing_service_account"
    assert f"kubectl -n {lab.namespace} create serviceaccount nobody" in reason.remedy


async def test_a_missing_secret_and_a_missing_config_map(lab):
    client = await lab.berth()
    mount = {"name": "spark", "volumeMounts": [{"name": "rules", "mountPath": "/rules"}]}
    volume = {"name": "rules", "configMap": {"name": "rules"}}
    needs_secret = await lab.submit(client, SLEEP, env={"KEY": {"secret": "api", "key": "key"}})
    needs_map = await lab.submit(client, SLEEP, **pod_spec(containers=[mount], volumes=[volume]))
    assert "`api`" in (await reason_with(client, needs_secret, "missing_secret")).remedy
    assert "`rules`" in (await reason_with(client, needs_map, "missing_config_map")).remedy


async def test_a_driver_with_no_rights(lab):
    await lab.create("serviceaccounts", "powerless")
    client = await lab.berth()
    reason = await failure(client, await lab.submit(client, COUNT, serviceAccount="powerless"))
    assert reason.code == "rbac_denied"
    assert f"--serviceaccount {lab.namespace}:powerless" in reason.remedy


async def test_a_driver_that_may_look_but_not_create_executors(lab):
    await lab.create("serviceaccounts", "watcher")
    await lab.grant("watcher", "view")
    client = await lab.berth()
    job_id = await lab.submit(client, COUNT, serviceAccount="watcher")
    assert "right to " in (await reason_with(client, job_id, "rbac_denied")).remedy


async def test_executors_refused_by_a_quota(lab):
    await lab.create("resourcequotas", "one-pod", spec={"hard": {"pods": "1"}})
    client = await lab.berth(placement="off")
    job_id = await lab.submit(client, COUNT)
    stalled = await event_where(client, job_id, lambda e: e.state == "running" and e.reason)
    assert stalled.reason.code == "quota_exceeded"
    assert "one-pod" in stalled.reason.message


async def test_a_driver_that_is_oom_killed(lab):
    client = await lab.berth()
    reason = await failure(client, await lab.submit(client, HOG))
    assert reason.code == "out_of_memory"
    assert "driver.memoryOverhead" in reason.remedy


async def test_an_executor_that_is_oom_killed(lab):
    client = await lab.berth()
    source = f"import pyspark\npyspark.SparkContext().range(1).foreach(lambda _: {HOG})"
    job_id = await lab.submit(client, source, sparkConf={"spark.task.maxFailures": 1})
    reason = await failure(client, job_id)
    assert reason.code in ("out_of_memory", "python_worker_crashed")  # By which process was killed.
    assert "executor.memoryOverhead" in reason.remedy


async def test_an_evicted_driver_keeps_its_log_and_is_retried_and_a_deleted_one_is_not(lab):
    client = await lab.berth()
    job_id = await lab.submit(client, SLEEP)
    await log_matching(client, job_id, "ready")
    first = f"{(await client.get(job_id)).attempts[0].name}-driver"
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": first}}
    await lab.kube.call("POST", f"{lab.core}/pods/{first}/eviction", eviction)
    assert "Attempt 1" in (await reason_with(client, job_id, "evicted")).message

    await log_matching(client, job_id, r"(?s)ready.*--- attempt 2 ---.*ready")
    second = f"{(await client.get(job_id)).attempts[1].name}-driver"
    await lab.kube.delete(f"{lab.core}/pods/{second}")
    assert (await failure(client, job_id)).code == "pod_deleted"


async def test_a_node_that_drives_its_pods_off(lab):
    client = await lab.berth(placement="off")
    job_id = await lab.submit(client, SLEEP)
    await log_matching(client, job_id, "ready")
    await lab.mark_nodes(taint={"key": "tests.example.com/lost", "effect": "NoExecute"})
    assert "was lost" in (await reason_with(client, job_id, "node_lost")).message


@pytest.mark.timeout(300)
async def test_a_job_carries_on_once_its_node_answers_again(lab):
    client = await lab.berth()
    job_id = await lab.submit(client, TICK)
    await event_where(client, job_id, lambda event: event.executors and event.executors.running)
    with paused_kubelet():
        lost = await event_where(
            client, job_id, lambda e: e.reason and e.reason.code == "node_lost"
        )
    back = await event_where(client, job_id, lambda e: e.id > lost.id and not e.reason)
    assert (back.state, back.attempt, back.executors.running) == ("running", 1, 1)

    async def log_goes_on():
        times = re.findall(r"^at (\S+)\n", await log_of(client, job_id), re.MULTILINE)
        return any(float(time) > back.time.timestamp() for time in times)

    await eventually(log_goes_on)


async def test_the_users_own_exception_comes_with_its_last_lines(lab):
    client = await lab.berth()
    job_id = await lab.submit(client, "def load():\n    raise KeyError('day')\nload()")
    reason = await failure(client, job_id)
    assert reason.message.startswith("The driver exited with status 1: KeyError: 'day'")
    assert "line 2, in load" in reason.message


async def test_a_sidecar_does_not_keep_a_finished_job_alive(lab):
    client = await lab.berth()
    sidecar = {"name": "shipper", "image": lab.site.image, "command": ["sleep", "3600"]}
    driver = pod_spec(containers=[sidecar], terminationGracePeriodSeconds=1)
    job_id = await lab.submit(client, "print('done')", driver=driver, cleanupAfter="1h")
    job = await client.wait(job_id)
    assert job.state == "succeeded"
    path = f"{lab.core}/pods/{job.attempts[0].name}-driver"
    pod = await lab.kube.get(path)
    assert pod is None or "deletionTimestamp" in pod["metadata"]


async def test_a_package_that_pip_cannot_find(lab):
    client = await lab.berth()
    files = {"requirements.txt": "--no-index\nnot-a-package"}
    job_id = await lab.submit(client, SLEEP, files, deps={"pip": "requirements.txt"})
    reason = await failure(client, job_id)
    assert reason.code == "fetch_failed"
    assert "not-a-package" in reason.message


async def test_no_operator_watches_the_namespace(lab, monkeypatch):
    monkeypatch.setattr(operator_backend, "_SILENCE_SECONDS", 2)
    await lab.ensure_crd(crds.current())
    client = await lab.berth(backend="operator")
    reason = await reason_with(client, await lab.submit(client, SLEEP), "no_operator")
    assert lab.namespace in reason.remedy


@pytest.mark.usefixtures("operator")
async def test_causes_are_the_same_under_the_real_operator(lab):
    client = await lab.berth(backend="operator")
    raises = await lab.submit(client, "raise KeyError('day')")
    unknown = await lab.submit(client, SLEEP, serviceAccount="nobody")
    reasons = await asyncio.gather(failure(client, raises), failure(client, unknown))
    assert [reason.code for reason in reasons] == ["driver_failed", "missing_service_account"]
    assert "KeyError: 'day'" in reasons[0].message
