from copy import deepcopy

import pytest

from orchestrator.diagnosis.lost_settings import lost_settings
from orchestrator.plan import predict_pod
from tests.support.specs import plan_of, pod_spec, requiring, rule

SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
SPARK = {"name": "spark", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
SETTINGS = pod_spec(
    tolerations=[{"key": "batch", "value": "yes", "effect": "NoSchedule"}],
    nodeSelector={"disk": "ssd"},
    affinity=requiring([rule("pool", "In", "a")]),
    topologySpreadConstraints=[{**SPREAD, "labelSelector": {}, "matchLabelKeys": ["spark-role"]}],
    hostNetwork=False,
    securityContext={"runAsUser": 0, "supplementalGroups": []},
    volumes=[{"name": "data", "emptyDir": {}}],
    containers=[SPARK, {"name": "shipper", "image": "shipper"}],
)
PLAN = plan_of(env={"STAGE": "prod"}, executor={"gpu": {"quantity": 1}}, **SETTINGS)


@pytest.mark.asyncio(loop_scope="session")
async def test_what_a_real_api_server_adds_or_normalises_is_not_reported(plane):
    path = "/api/v1/namespaces/default/pods?dryRun=All"
    real = await plane.request("POST", path, predict_pod(PLAN, "executor"))
    assert lost_settings(PLAN.executor.template, real, "executor") == []


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda spec: spec["tolerations"][0].update(value="no"), "the toleration"),
        (lambda spec: spec.pop("nodeSelector"), "the nodeSelector disk=ssd"),
        (lambda spec: spec.update(affinity=requiring([rule("pool", "In", "b")])), "its affinity"),
        (lambda spec: spec["volumes"].pop(0), "the volume data"),
        (lambda spec: spec["containers"].pop(0), "the sidecar shipper"),
        (lambda spec: spec["containers"][-1]["env"].pop(0), "the env var STAGE"),
        (lambda spec: spec["containers"][-1]["volumeMounts"].pop(0), "the mount at /data"),
        (lambda spec: spec["containers"][-1]["resources"].pop("limits"), "nvidia.com/gpu"),
    ],
)
def test_each_loss_is_named(edit, expected):
    real = deepcopy(predict_pod(PLAN, "executor"))
    edit(real["spec"])
    (lost,) = lost_settings(PLAN.executor.template, real, "executor")
    assert expected in lost


SCHEDULED = pod_spec(
    schedulerName="default-scheduler",
    priorityClassName="batch",
    nodeSelector={"disk": "ssd"},
    containers=[{"name": "spark", "resources": {"limits": {"ephemeral-storage": "20Gi"}}}],
)


def as_autopilot_would(pod):
    spec, spark = pod["spec"], pod["spec"]["containers"][0]
    pod["metadata"]["annotations"]["autopilot.gke.io/resource-adjustment"] = "{}"
    spec["schedulerName"] = "gke.io/optimize-utilization-scheduler"
    spec["securityContext"] = {"seccompProfile": {"type": "RuntimeDefault"}}
    spec["tolerations"] = [{"key": "kubernetes.io/arch", "value": "amd64", "effect": "NoSchedule"}]
    spec["affinity"] = requiring([rule("cloud.google.com/extended-duration-pods", "In", "1")])
    spec["nodeSelector"]["cloud.google.com/compute-class"] = "autopilot"
    spark["securityContext"] = {"capabilities": {"drop": ["NET_RAW"]}}
    spark["resources"] = {"requests": {"cpu": "2", "memory": "2Gi", "ephemeral-storage": "1Gi"}}


def as_fargate_would(pod):
    pod["metadata"]["labels"]["eks.amazonaws.com/fargate-profile"] = "spark"
    pod["spec"] |= {
        "schedulerName": "fargate-scheduler",
        "priorityClassName": "system-node-critical",
    }


@pytest.mark.parametrize("stand_in", [as_autopilot_would, as_fargate_would])
def test_a_managed_services_changes_are_no_loss_and_hide_none(stand_in):
    plan = plan_of(**SCHEDULED)
    stand_in(real := deepcopy(predict_pod(plan, "executor")))
    assert lost_settings(plan.executor.template, real, "executor") == []
    del real["spec"]["nodeSelector"]["disk"], real["spec"]["priorityClassName"]
    assert lost_settings(plan.executor.template, real, "executor") == [
        "the nodeSelector disk=ssd",
        'its priorityClassName "batch"',
    ]
