"""The chart gives Berth each right that it uses, and no other. tests/cluster runs Spark on them."""

import json

import pytest

from orchestrator import Client, doctor
from orchestrator.diagnosis.pod_view import QUEUE_LIMIT_GATE
from orchestrator.doctor import rights
from tests.support.artifacts import write_files
from tests.support.chart import of_kind, render, rights_in
from tests.support.control_plane import object_path
from tests.support.servers import config_of, eventually, reaches
from tests.support.specs import MAIN
from tests.support.stand_ins import StandInOperator, executor_of, objects_of, running, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")

# A pod that is bound, so that it has a log, and that goes with no kubelet to stop it.
BOUND = {"podTemplate": {"spec": {"nodeName": "a", "terminationGracePeriodSeconds": 0}}}


def pairs(table):
    return {(verb, resource) for resource, verbs in table.items() for verb in verbs}


async def granted(plane, account, namespace):
    """Ask the API server, and leave out what it gives to every account."""

    async def rights_of(user):
        headers = {"Impersonate-User": user}
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        body = {"spec": {"namespace": namespace}}
        async with plane.session.post(path, json=body, headers=headers) as response:
            return rights_in((await response.json())["status"]["resourceRules"])

    return await rights_of(account) - await rights_of("system:serviceaccount:no:one")


def requests_of(user, audit_log):
    """Yield the namespace, the right, and whether it was allowed."""
    for line in audit_log.read_text().split("\n")[:-1]:
        event = json.loads(line)
        if event["user"]["username"] == user and "annotations" in event and "objectRef" in event:
            target = event["objectRef"]
            resource = f"{target['resource']}.{target.get('apiGroup', '')}".rstrip(".")
            resource += f"/{target['subresource']}" if "subresource" in target else ""
            decision = event["annotations"].get("authorization.k8s.io/decision")
            if decision:
                yield target.get("namespace"), (event["verb"], resource), decision == "allow"


@pytest.mark.parametrize("backend", ["direct", "operator"])
async def test_berth_uses_every_right_that_it_has_and_asks_for_no_other(
    release, backend, audit_log
):
    plane, user = release.plane, f"system:serviceaccount:{release.home}:berth"
    queues = {"default": {"limits": {"cpu": 100}}}
    await release.install({"backend": backend, "maxRunning": 1, "queues": queues})
    needed = pairs(rights.SERVER_RIGHTS[backend]) | pairs(rights.QUEUE_LIMIT_RIGHTS)
    needed |= pairs(rights.UI_RIGHTS)
    everywhere = await granted(plane, user, release.home)
    for_jobs = await granted(plane, user, release.jobs)
    in_default = await granted(plane, user, "default")
    assert everywhere == pairs(rights.PLACEMENT_RIGHTS)
    assert for_jobs == everywhere | needed
    assert in_default == everywhere | pairs(rights.NODE_CLAIM_RIGHTS)
    wanted = {("kube-system" if "configmaps" in it else None, it, True) for it in everywhere}
    wanted |= {(release.jobs, right, True) for right in needed}
    # Kubernetes gives this one to every account.
    wanted |= {(None, ("create", "selfsubjectaccessreviews.authorization.k8s.io"), True)}
    wanted |= {("default", right, True) for right in pairs(rights.NODE_CLAIM_RIGHTS)}

    token = (await release.secret("berth-tokens"))["admin"]
    async with release.pod() as pod, Client(pod.urls["api"], token=token) as client:
        await _use_every_right(release, backend, client)
        await eventually(lambda: wanted <= set(requests_of(user, audit_log)), 20)
    assert set(requests_of(user, audit_log)) == wanted


async def _use_every_right(release, backend, client):
    """Run a job and cancel it. The next ones find a name taken, as after a lost answer."""
    plane, core = release.plane, f"/api/v1/namespaces/{release.jobs}"
    base = write_files(release.folder / "code", {"job.py": "print(1)"})
    await _wait_for_karpenter(release, backend, client, base)
    await _lift_a_gate(release, backend, client)
    first = await client.submit({"main": "job.py", "driver": BOUND}, base=base)
    collections = [f"{core}/secrets"]
    if backend == "operator":
        operator = StandInOperator(plane, release.jobs)
        await operator.make_pod(await operator.application(first.id))
        collections += [operator.path]
    else:
        collections += [f"{core}/{each}" for each in ("pods", "services", "configmaps")]
    (driver,) = await eventually(lambda: objects_of(plane, f"{core}/pods", first.id))
    await set_status(plane, driver, running())
    await reaches(client, first.id, "running")
    assert (await client.ui(first.id)).kind == "live"

    blocked = []
    for path in collections:
        (model,) = await eventually(lambda path=path: objects_of(plane, path, first.id))
        blocked.append(job := await client.submit({"main": "job.py"}, base=base))
        metadata = {"name": model["metadata"]["name"].replace(first.id, job.id)}
        await plane.request("POST", path, {**model, "metadata": metadata})
    await client.cancel(first.id)
    for job in blocked:
        assert (await client.wait(job.id)).reason.code == "name_taken"


async def _driver_of(release, backend, job):
    if backend == "operator":
        operator = StandInOperator(release.plane, release.jobs)
        await operator.make_pod(await operator.application(job.id))
    pods = f"/api/v1/namespaces/{release.jobs}/pods"
    (pod,) = await eventually(lambda: objects_of(release.plane, pods, job.id))
    return pod


async def _lift_a_gate(release, backend, client):
    job = await client.submit({"main": MAIN, "dynamicAllocation": {"enabled": True}})
    executor = executor_of(await _driver_of(release, backend, job), 1)
    executor["spec"]["schedulingGates"] = [{"name": QUEUE_LIMIT_GATE}]
    await release.plane.create(executor)

    async def is_lifted():
        pod = await release.plane.request("GET", object_path(executor))
        return "schedulingGates" not in pod["spec"]

    await eventually(is_lifted, 20)
    await client.cancel(job.id)


async def _wait_for_karpenter(release, backend, client, base):
    """Speak of a driver as Karpenter does, which makes Berth listen for its NodeClaim's events."""
    plane, job = release.plane, await client.submit({"main": "job.py"}, base=base)
    pod = await _driver_of(release, backend, job)
    metadata = {key: pod["metadata"][key] for key in ("name", "namespace")}
    event = {
        "kind": "Event",
        "metadata": metadata,
        "involvedObject": {"kind": "Pod", "uid": pod["metadata"]["uid"], **metadata},
        "source": {"component": "karpenter"},
        "reason": "Nominated",
        "message": "Pod should schedule on: nodeclaim/batch-x1",
    }
    await plane.create(event)

    async def is_provisioning():
        reason = (await client.get(job.id)).reason
        return reason and reason.code == "node_provisioning"

    await eventually(is_provisioning, 20)
    await client.cancel(job.id)


async def test_the_only_config_map_that_berth_may_list_is_the_autoscalers_status():
    (role,) = of_kind(await render({}), "ClusterRole")
    names = [it.get("resourceNames") for it in role["rules"] if "configmaps" in it["resources"]]
    assert names == [["cluster-autoscaler-status"]]


async def test_drivers_get_what_spark_needs_in_their_own_namespace_alone(release):
    await release.install(jobNamespaces={"extra": [other := f"{release.jobs}-2"]})
    user = f"system:serviceaccount:{release.jobs}:berth-driver"
    assert await granted(release.plane, user, release.jobs) == pairs(rights.DRIVER_RIGHTS)
    for namespace in (other, release.home):
        assert await granted(release.plane, user, namespace) == set()


@pytest.mark.parametrize("off", ["off", '"off"'])
async def test_with_placement_off_nothing_is_cluster_wide(off):
    objects = await render(f"config: {{placement: {off}}}")
    assert of_kind(objects, "Role")
    assert not of_kind(objects, "ClusterRole", "ClusterRoleBinding")


async def test_the_doctor_finds_no_fault_and_says_what_it_may_not_test(release, monkeypatch):
    monkeypatch.setattr("orchestrator.doctor.operator.OPERATOR_SECONDS", 0)
    await release.install({"backend": "operator"})
    config = config_of(backend="operator", namespace=release.jobs)
    kubeconfig = await release.plane.log_in_as(release.home, "berth")
    findings = [each async for each in doctor.run_checks(config, str(kubeconfig))]
    failed = [each.check for each in findings if each.status == "failed"]
    assert failed == [f"operator in {release.jobs}"]  # There is none here.
    remedies = [each.remedy for each in findings if each.status == "warning"]
    assert remedies == ["Run `berth doctor` once as an administrator."] * 2


@pytest.mark.parametrize(
    ("value", "values"),
    [
        *((value, {"rbac": {value: True}}) for value in rights.FEATURE_RIGHTS),
        ("ingresses", {"config": {"uiIngress": {"urlFormat": "ui.example.com/{{$appName}}"}}}),
    ],
)
async def test_a_feature_s_rights_are_granted_only_on_request(value, values):
    async def in_roles(given):
        roles = of_kind(await render(given), "Role")
        own = (it for it in roles if not it["metadata"]["name"].endswith("-driver"))
        return rights_in([rule for role in own for rule in role["rules"]])

    assert await in_roles(values) - await in_roles({}) == pairs(rights.FEATURE_RIGHTS[value])
