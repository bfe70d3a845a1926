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
