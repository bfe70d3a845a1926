import contextlib

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.backends.operator.application import render
from orchestrator.plan import make_plan, predict_pod
from orchestrator.spec import Config, read_jobs
from tests.support.junk import spoil
from tests.support.specs import MAIN, env_of, refusal_of, requiring, rule, spark_of

TOLERATION = {"key": "batch", "operator": "Exists"}
WEBHOOK_FIELDS = {
    "tolerations": [TOLERATION],
    "affinity": requiring([rule("pool", "In", "a")]),
    "nodeSelector": {"disk": "ssd"},
    "schedulerName": "packer",
    "priorityClassName": "high",
    "labels": {"tier": "gold"},
    "env": [{"name": "A", "value": "1"}],
    "envVars": {"B": "2"},
    "envSecretKeyRefs": {"C": {"name": "db", "key": "password"}},
    "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    "configMaps": [{"name": "rules.v2", "path": "/rules"}],
    "secrets": [{"name": "gcp", "path": "/keys", "secretType": "GCPServiceAccount"}],
    "sidecars": [{"name": "shipper", "image": "shipper:1"}],
    "podSecurityContext": {"fsGroup": 185},
    "securityContext": {"runAsUser": 185},
    "gpu": {"name": "nvidia.com/gpu", "quantity": 2},
    "terminationGracePeriodSeconds": 0,
}


def manifest(**spec):
    return {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": "etl", "namespace": "data", "labels": {"team": "data"}},
        "spec": {"type": "Python", "mainApplicationFile": MAIN, "image": "spark", **spec},
    }


def read(**spec):
    return read_jobs(orjson.dumps(manifest(**spec)))


def planned(**spec):
    return make_plan(Config(), read(**spec).jobs[0])


def test_the_webhooks_fields_reach_the_pod_through_its_template():
    volumes = [{"name": "data", "emptyDir": {}}]
    plan = planned(driver=WEBHOOK_FIELDS, volumes=volumes, nodeSelector={"os": "linux"})
    pod = predict_pod(plan, "driver")
    spec, spark = pod["spec"], spark_of(pod)
    for field in ("tolerations", "affinity", "schedulerName", "priorityClassName"):
        assert spec[field] == WEBHOOK_FIELDS[field]
    assert spec["nodeSelector"] == {"os": "linux", "disk": "ssd"}
    assert (spec["securityContext"], spark["securityContext"]) == (
        {"fsGroup": 185},
        {"runAsUser": 185},
    )
    assert spec["terminationGracePeriodSeconds"] == 0
    assert spec["containers"][0] == {"name": "shipper", "image": "shipper:1"}
    assert pod["metadata"]["labels"].items() >= {"team": "data", "tier": "gold"}.items()
    assert spark["resources"]["limits"]["nvidia.com/gpu"] == "2"
    assert {"/data", "/rules", "/keys"} <= {each["mountPath"] for each in spark["volumeMounts"]}
    env = env_of(pod)
    assert (env["A"], env["B"], env["GOOGLE_APPLICATION_CREDENTIALS"]) == (
        "1",
        "2",
        "/keys/key.json",
    )
    assert env["C"] == {"secretKeyRef": {"name": "db", "key": "password"}}
    assert "volumes" not in plan.executor.template["spec"]
    assert set(render(plan)["spec"]["driver"]) == {"template", "cores", "memory"}


def test_a_manifest_gets_the_operators_defaults():
    plan = planned(driver={"serviceAccount": "etl"})
    assert (plan.instances, plan.namespace, plan.executor.service_account) == (1, "data", "etl")


@pytest.mark.parametrize(
    ("policy", "retries", "delay"),
    [
        ({"type": "Never", "onFailureRetries": 3}, 0, 2),
        ({"type": "OnFailure"}, 0, 2),
        ({"type": "OnFailure", "onFailureRetries": 3, "onFailureRetryInterval": 10}, 3, 10),
        ({"type": "Always"}, None, 2),
    ],
)
def test_the_restart_policy_and_the_time_to_live_become_berths(policy, retries, delay):
    plan = planned(restartPolicy=policy, timeToLiveSeconds=30)
    assert (plan.policy.retries, plan.policy.retry_delay) == (retries, delay)
    assert plan.policy.cleanup_after == 30
    assert render(plan)["spec"]["restartPolicy"] == {"type": "Never"}
    assert "timeToLiveSeconds" not in render(plan)["spec"]


def test_with_no_standard_name_the_first_container_is_sparks():
    template = {"spec": {"containers": [{"name": "main", "env": [{"name": "A", "value": "1"}]}]}}
    pod = predict_pod(planned(driver={"template": template}), "driver")
    assert (len(pod["spec"]["containers"]), env_of(pod)["A"]) == (1, "1")


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        (
            {"driver": {"template": {"spec": {"toleration": []}}}},
            "spec.driver.template.spec.toleration",
        ),
        ({"driver": {"podName": "mine"}}, "spec.driver.podName"),
        (
            {"driver": {"volumeMounts": [{"name": "a", "mountPath": "/a"}]}},
            "spec.driver.volumeMounts[0]",
        ),
        ({"volumes": [{"name": "a", "emptyDir": {}}]}, "spec.volumes[0]"),
        ({"mode": "client"}, "spec.mode"),
        ({"failureRetries": 3}, "spec.failureRetries"),
        ({"sparkVersion": "3.0.1"}, "spec.sparkVersion"),
    ],
)
def test_a_field_that_berth_ignores_draws_a_warning_and_the_job_loads(spec, field):
    assert [warning.field for warning in read(**spec).warnings] == [field]
    assert planned(**spec)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"executor": {"memoryOverHead": "1g"}}, "spec.executor.memoryOverHead: There is no such"),
        ({"pythonVersion": "2"}, "spec.pythonVersion: Spark dropped Python 2"),
        ({"monitoring": {"exposeDriverMetrics": True}}, "spec.monitoring.exposeExecutorMetrics"),
        ({"hadoopConf": {"a": ["1"]}}, "spec.hadoopConf.a"),
        ({"mainApplicationFile": None}, "spec.mainApplicationFile: This field is required"),
    ],
)
def test_faults_are_named_as_the_manifest_spells_them(spec, said):
    assert said in refusal_of(read, **spec)


def test_what_kubectl_prints_of_live_applications_loads():
    live = manifest() | {"status": {"applicationState": {"state": "FAILED"}}}
    live["metadata"] |= {"uid": "1", "generation": 2, "managedFields": [{"manager": "kubectl"}]}
    listing = {"apiVersion": "v1", "kind": "List", "items": [live, live]}
    assert [job.title for job in read_jobs(orjson.dumps(listing)).jobs] == ["etl", "etl"]


def test_a_rendered_application_is_a_job_file_for_the_same_pods():
    plan = planned(driver=WEBHOOK_FIELDS, volumes=[{"name": "data", "emptyDir": {}}])
    again = make_plan(Config(), read_jobs(orjson.dumps(render(plan))).jobs[0])
    assert (again.driver, again.executor) == (plan.driver, plan.executor)


@settings(max_examples=300, deadline=None)
@given(st.data())
def test_junk_in_any_field_gives_an_application_or_a_refusal(data):
    template = {"spec": {"containers": [{"name": "a", "resources": {"limits": {"cpu": 2}}}]}}
    whole = manifest(
        driver=WEBHOOK_FIELDS, executor={"template": template}, restartPolicy={"type": "Never"}
    )
    with contextlib.suppress(InvalidInput):
        job = read_jobs(spoil(orjson.loads(orjson.dumps(whole)), data)).jobs[0]
        assert render(make_plan(Config(), job))["kind"] == "SparkApplication"
