"""The `direct` backend on a real API server. `tests/cluster` runs its pods."""

import asyncio
import json
import re

import pytest
import pytest_asyncio

from orchestrator import InvalidInput, Unavailable
from orchestrator.backends.direct import DirectRun, driver_conf
from orchestrator.backends.kubernetes.creation import ObjectCreator
from tests.support import crds
from tests.support.accounts import account_that_may
from tests.support.artifacts import write_files
from tests.support.servers import eventually, reaches, reason_with, server
from tests.support.specs import MAIN, manifest_of, plan_of
from tests.support.stand_ins import ended, objects_of, running, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest_asyncio.fixture(loop_scope="session")
async def berth(plane, namespace, tmp_path):
    config = {"backend": "direct", "namespace": namespace, "defaults": {"image": "spark"}}
    return lambda **more: server(tmp_path / "data", config | more, kubeconfig=str(plane.kubeconfig))


async def test_a_crash_between_two_creates_leaves_no_orphan(
    plane, namespace, berth, tmp_path, monkeypatch
):
    async def found(kind):
        return await objects_of(plane, f"/api/v1/namespaces/{namespace}/{kind}", job_id)

    with monkeypatch.context() as patch:
        patch.setattr(ObjectCreator, "create_owned", lambda *_: asyncio.Event().wait())
        async with berth() as client:
            code = write_files(tmp_path / "code", {"job.py": ""})
            job_id = (await client.submit({"main": "job.py"}, base=code)).id
            (driver,) = await eventually(lambda: found("pods"))

    kinds = ("services", "configmaps", "secrets")
    async with berth() as client:
        for kind in kinds:
            (owned,) = await eventually(lambda kind=kind: found(kind))
            assert owned["metadata"]["ownerReferences"][0]["uid"] == driver["metadata"]["uid"]
        await set_status(plane, driver, running())
        await reaches(client, job_id, "running")
        await client.cancel(job_id)
    assert [await found(kind) for kind in ("pods", *kinds)] == [[]] * 4


async def test_a_driver_that_is_created_as_the_lease_runs_out_gets_no_config_map(
    plane, namespace, berth, monkeypatch
):
    launch, checks, core = DirectRun.launch, [], f"/api/v1/namespaces/{namespace}"

    def passes_once():
        checks.append(None)
        if len(checks) > 1:
            raise Unavailable("The lease has run out.", remedy="Wait.")

    monkeypatch.setattr(DirectRun, "launch", lambda run, plan, _: launch(run, plan, passes_once))
    async with berth() as client:
        job_id = (await client.submit({"main": MAIN})).id
        await reason_with(client, job_id, "unavailable")
    (driver,) = await objects_of(plane, f"{core}/pods", job_id)
    mounted = [it["configMap"] for it in driver["spec"]["volumes"] if "configMap" in it]
    assert [it for it in mounted if not it.get("optional")]
    assert await objects_of(plane, f"{core}/configmaps", job_id) == []


async def test_the_config_map_is_deleted_before_the_drivers_name_is_free(plane, namespace, berth):
    core = f"/api/v1/namespaces/{namespace}"

    async def deleted_at(kind, created):
        query = {"watch": "1", "resourceVersion": created["metadata"]["resourceVersion"]}
        async with plane.session.get(f"{core}/{kind}", params=query) as watch:
            async for line in watch.content:
                if (event := json.loads(line))["type"] == "DELETED":
                    return int(event["object"]["metadata"]["resourceVersion"])
        raise AssertionError("the watch ended first")

    async with berth() as client:
        job_id = (await client.submit({"main": MAIN})).id
        (config_map,) = await eventually(lambda: objects_of(plane, f"{core}/configmaps", job_id))
        (driver,) = await objects_of(plane, f"{core}/pods", job_id)
        await client.cancel(job_id)
    assert await deleted_at("configmaps", config_map) < await deleted_at("pods", driver)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"suspend": True}, "spec.suspend: Only the operator"),
        (
            {"executor": {"memory": "1g", "memoryLimit": "2g"}},
            "spec.executor.memoryLimit: Only the operator.*`executor.memoryOverhead: 1024m`",
        ),
    ],
)
async def test_what_only_the_operator_can_do_is_refused_by_name(berth, spec, said):
    async with berth() as client:
        with pytest.raises(InvalidInput) as refusal:
            await client.submit(manifest_of(**spec))
    assert re.search(said, str(refusal.value.faults[0]))


async def test_what_the_operator_would_create_is_the_driver_s_and_goes_with_it(
    plane, namespace, berth
):
    await crds.install(plane, crds.permissive("PodGroup", "scheduling.volcano.sh", "v1beta1"))
    claim = "spark.kubernetes.driver.volumes.persistentVolumeClaim.data"
    options = {"claimName": "OnDemand", "storageClass": "fast", "sizeLimit": "2Gi"}
    manifest = manifest_of(
        batchScheduler="volcano",
        monitoring={
            "exposeDriverMetrics": True,
            "exposeExecutorMetrics": True,
            "prometheus": {"jmxExporterJar": "/agent.jar"},
        },
        sparkUIOptions={"servicePort": 80},
        driverIngressOptions=[
            {"servicePort": 81, "servicePortName": "api", "ingressURLFormat": "api.example.com"}
        ],
        sparkConf={f"{claim}.options.{key}": value for key, value in options.items()}
        | {f"{claim}.mount.path": "/data"},
    )
    core = f"/api/v1/namespaces/{namespace}"
    groups = f"/apis/scheduling.volcano.sh/v1beta1/namespaces/{namespace}/podgroups"
    ingresses = f"/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses"
    counts = {groups: 1, ingresses: 2, f"{core}/services": 3, f"{core}/configmaps": 2}

    async def has(wanted):
        return {path: len(await objects_of(plane, path, job_id)) for path in wanted} == wanted

    async with berth(uiIngress={"urlFormat": "https://ui.example.com/{{$appName}}"}) as client:
        job_id = (await client.submit(manifest)).id
        await eventually(lambda: has(counts))
        (driver,) = await objects_of(plane, f"{core}/pods", job_id)
        for path in (*counts, f"{core}/persistentvolumeclaims"):
            for each in await objects_of(plane, path, job_id):
                assert each["metadata"]["ownerReferences"][0]["uid"] == driver["metadata"]["uid"]
        (created,) = await objects_of(plane, f"{core}/persistentvolumeclaims", job_id)
        (volume,) = (it for it in driver["spec"]["volumes"] if it["name"] == "data")
        assert volume["persistentVolumeClaim"]["claimName"] == created["metadata"]["name"]

        await set_status(plane, driver, running())
        await reaches(client, job_id, "running")
        assert (await client.get(job_id)).links.spark_ui == f"https://ui.example.com/etl-{job_id}-1"
        await client.cancel(job_id)
        await eventually(lambda: has(dict.fromkeys(counts, 0)))


async def test_a_group_stops_holding_quota_when_its_job_ends_though_the_pods_are_kept(
    plane, namespace, berth
):
    core, group = f"/api/v1/namespaces/{namespace}", "scheduling.x-k8s.io"
    groups = f"/apis/{group}/v1alpha1/namespaces/{namespace}/podgroups"
    manifest = manifest_of(batchScheduler="coscheduler", timeToLiveSeconds=3600)
    async with berth() as client:
        refused = await client.wait((await client.submit(manifest)).id)
        assert refused.reason.code == "no_batch_scheduler"
        assert await objects_of(plane, f"{core}/pods", refused.id) == []

        await crds.install(plane, crds.permissive("PodGroup", group, "v1alpha1"))
        job_id = (await client.submit(manifest)).id
        await eventually(lambda: objects_of(plane, f"{core}/configmaps", job_id))
        assert len(await objects_of(plane, groups, job_id)) == 1
        (driver,) = await objects_of(plane, f"{core}/pods", job_id)
        await set_status(plane, driver, ended(1))
        assert (await client.wait(job_id)).state == "failed"
    assert await objects_of(plane, groups, job_id) == []
    assert len(await objects_of(plane, f"{core}/pods", job_id)) == 1


async def test_the_driver_is_told_what_a_submission_would_tell_it():
    python, jar = driver_conf(plan_of()), driver_conf(plan_of(main="local:///app.jar"))
    assert python["spark.kubernetes.memoryOverheadFactor"] == "0.4"
    assert python["spark.kubernetes.resource.type"] == "python"
    assert (jar["spark.jars"], "spark.jars" in python) == ("local:///app.jar", False)
    shared = driver_conf(plan_of(sparkConf={"spark.blockManager.port": "7078"}))
    assert shared["spark.driver.blockManager.port"] == "7079"


async def test_a_server_that_may_not_create_groups_is_told_the_right(plane, namespace, tmp_path):
    kubeconfig = await account_that_may(plane, namespace, ["list", "watch"], "pods", "events")
    config = {"backend": "direct", "namespace": namespace, "placement": "off"}
    async with server(tmp_path / "data", config, kubeconfig=str(kubeconfig)) as client:
        job = await client.wait((await client.submit(manifest_of(batchScheduler="volcano"))).id)
    assert (job.reason.code, "`rbac.podGroups: true`" in job.reason.remedy) == ("rbac_denied", True)
