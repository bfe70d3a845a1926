"""Checks that use a dry run's answers. Where it can, a real API server gives them."""

import copy

import pytest

from orchestrator.plan import make_plan, predict_pod
from orchestrator.spec.fields import ROLES
from tests.orchestrator.check.jobs import check, follow, in_pod, manifest, promised_verdict, read
from tests.simulator.objects import node, quota, taint
from tests.support.control_plane import ApiError, collection_path, control_plane, object_path

NODES = [node("a", 8)]


def pods_of(job):
    config, parsed = read(job)
    return {role: predict_pod(make_plan(config, parsed), role) for role in ROLES}


async def check_live(plane, job, objects=NODES):
    answers = {}
    for role, pod in pods_of(job).items():
        try:
            answers[role] = await plane.request("POST", f"{collection_path(pod)}?dryRun=All", pod)
        except ApiError as error:
            answers[role] = error.message
    return check(job, objects, admitted=answers)


async def test_the_real_api_server_s_refusals_become_verdicts():
    enforcing = {"pod-security.kubernetes.io/enforce": "restricted"}
    budget = quota({"cpu": "4"}, used={"cpu": "3"})
    budget["metadata"]["namespace"] = "busy"
    async with control_plane(service_accounts=True) as plane:
        for name, labels in (("open", {}), ("busy", {}), ("strict", enforcing)):
            await plane.create({"kind": "Namespace", "metadata": {"name": name, "labels": labels}})
            account = {"name": "default", "namespace": name}
            await plane.create({"kind": "ServiceAccount", "metadata": account})
        await plane.create(budget)
        await plane.request("PATCH", f"{object_path(budget)}/status", budget)
        await plane.restart_api()  # It starts with all of these in its caches.

        for job, verdict, codes in (
            ({}, "fits", []),
            ({"serviceAccount": "nobody"}, "never", ["missing_service_account"] * 2),
            ({"namespace": "nowhere"}, "never", ["missing_namespace"] * 2),
            ({"driver": in_pod(priorityClassName="x")}, "never", ["missing_priority_class"]),
            ({"driver": in_pod(runtimeClassName="x")}, "never", ["missing_runtime_class"]),
            ({"namespace": "busy", "executor": {"cores": 2}}, "wait", ["quota_exceeded"]),
            ({"namespace": "busy", "executor": {"cores": 5}}, "never", ["quota_exceeded"]),
        ):
            report = await check_live(plane, {"namespace": "open"} | job)
            assert (report.verdict, [it.code for it in report.reasons]) == (verdict, codes)

        # A quota that the simulator can see too is reported once, with a remedy that was tried.
        job = {"namespace": "busy", "executor": {"cores": 5}}
        (reason,) = (await check_live(plane, job, [*NODES, budget])).reasons
        assert promised_verdict(reason.remedy) == "wait"

        in_strict = {"metadata": {"name": "etl", "namespace": "strict"}}
        for job in ({"namespace": "strict"}, manifest() | in_strict):
            report = await check_live(plane, job)
            assert [it.code for it in report.reasons] == ["pod_security"] * 2
            for reason in report.reasons:
                job, _ = follow(reason.remedy, job)
            assert (await check_live(plane, job)).verdict == "fits"
            # Else the kubelet would not start an official image, whose user is a name.
            assert {it["spec"]["securityContext"]["runAsUser"] for it in pods_of(job).values()} == {
                185
            }

        sidecar = in_pod(containers=[{"name": "proxy", "image": "proxy"}])
        job = {"namespace": "strict", "main": "job.py", "podSecurity": "restricted", **sidecar}
        assert (await check_live(plane, job)).verdict == "fits"
        (reason,) = (await check_live(plane, job | {"driver": in_pod(hostPID=True)})).reasons
        assert reason.remedy.startswith("Remove what the message names")


def test_a_webhook_s_changes_count_in_the_verdict_and_in_the_remedy():
    job, objects = {"executor": {"cores": 9}}, [node("a", 8, taints=[taint("ml")])]
    mutated = copy.deepcopy(pods_of(job))
    for pod in mutated.values():
        pod["spec"]["tolerations"] = [{"key": "ml", "operator": "Exists"}]
        pod["spec"]["containers"].append({"name": "mesh", "resources": {"requests": {"cpu": "1"}}})

    (reason,) = check(job, objects, admitted=mutated).reasons

    assert "taint" not in reason.message
    assert follow(reason.remedy, job)[0] == {"executor": {"cores": 5}}


def test_a_webhook_s_denial_is_final():
    denial = 'admission webhook "policy.example.com" denied the request: no latest tags'
    report = check({}, NODES, admitted={"driver": denial})
    assert (report.verdict, report.reasons[0].code) == ("never", "webhook_denied")
    assert "no latest tags" in report.reasons[0].message


@pytest.mark.parametrize(
    "message",
    [
        'Internal error occurred: failed calling webhook "x": context deadline exceeded',
        'pods is forbidden: User "berth" cannot create resource "pods" in API group ""',
    ],
)
def test_a_dry_run_that_gives_no_answer_leaves_the_verdict_alone(message):
    report = check({}, NODES, admitted={"executor": message})
    assert report.verdict == "fits"
    assert message in report.unmodelled[0]
