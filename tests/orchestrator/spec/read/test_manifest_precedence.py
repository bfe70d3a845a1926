import pytest

from orchestrator.plan import predict_pod
from orchestrator.spec import read_jobs
from tests.support.specs import env_of, manifest_json, manifest_plan, requiring, rule, spark_of


def warned(metadata=None, **spec):
    return [warning.field for warning in read_jobs(manifest_json(metadata, **spec)).warnings]


@pytest.mark.parametrize(
    ("field", "key", "lost", "kept"),
    [
        (
            "affinity",
            "affinity",
            requiring([rule("a", "Exists")]),
            requiring([rule("b", "Exists")]),
        ),
        ("dnsConfig", "dnsConfig", {"searches": ["a"]}, {"nameservers": ["10.0.0.1"]}),
        ("podSecurityContext", "securityContext", {"fsGroup": 1}, {"runAsGroup": 2}),
        ("serviceAccount", "serviceAccountName", "a", "b"),
    ],
)
def test_a_field_replaces_the_template_s_value_whole_and_says_so(field, key, lost, kept):
    driver = {field: kept, "template": {"spec": {key: lost}}}
    assert predict_pod(manifest_plan(driver=driver), "driver")["spec"][key] == kept
    assert warned(driver=driver) == [f"spec.driver.template.spec.{key}"]
    assert warned(driver={field: kept, "template": {"spec": {key: kept}}}) == []


def test_the_application_s_labels_and_selector_win_over_a_template_s():
    template = {"metadata": {"labels": {"a": "1"}}, "spec": {"nodeSelector": {"b": "1"}}}
    spec = {"nodeSelector": {"b": "2"}, "driver": {"template": template}}
    pod = predict_pod(manifest_plan(None, {"labels": {"a": "2"}}, **spec), "driver")
    assert (pod["metadata"]["labels"]["a"], pod["spec"]["nodeSelector"]) == ("2", {"b": "2"})
    assert len(warned({"labels": {"a": "2"}}, **spec)) == 2


def test_a_template_s_variable_loses_to_spark_s_and_a_field_s_wins():
    env = [{"name": "SPARK_CONF_DIR", "value": "/mine"}]
    in_template = {"template": {"spec": {"containers": [{"name": "spark", "env": env}]}}}
    for driver, folder in ((in_template, "/opt/spark/conf"), ({"env": env}, "/mine")):
        assert (
            env_of(predict_pod(manifest_plan(driver=driver), "driver"))["SPARK_CONF_DIR"] == folder
        )
    assert warned(driver=in_template) == ["spec.driver.template.spec.containers[0].env[0]"]


def test_a_variable_that_stays_spark_s_draws_a_warning():
    env = [{"name": "SPARK_EXECUTOR_MEMORY", "value": "9g"}]
    assert warned(driver={"env": env}, executor={"env": env}) == ["spec.executor.env[0]"]


def test_a_false_field_leaves_the_template_s_value():
    driver = {"hostNetwork": False, "template": {"spec": {"hostNetwork": True}}}
    assert predict_pod(manifest_plan(driver=driver), "driver")["spec"]["hostNetwork"] is True


def test_fields_that_spark_4_3_would_overwrite_hold():
    executor = {"terminationGracePeriodSeconds": 90, "securityContext": {"privileged": True}}
    pod = predict_pod(manifest_plan(sparkVersion="4.3.0", executor=executor), "executor")
    assert pod["spec"]["terminationGracePeriodSeconds"] == 90
    assert spark_of(pod)["securityContext"]["allowPrivilegeEscalation"] is True


def test_kubectl_still_picks_spark_s_container_beside_a_sidecar():
    pod = predict_pod(manifest_plan(driver={"sidecars": [{"name": "a", "image": "a"}]}), "driver")
    chosen = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"]
    assert chosen == spark_of(pod)["name"]


def test_a_hook_that_decommissioning_replaces_draws_a_warning():
    executor = {"lifecycle": {"postStart": {"exec": {"command": ["true"]}}}}
    assert warned(executor=executor) == []
    conf = {"spark.decommission.enabled": "true"}
    assert warned(executor=executor, sparkConf=conf) == ["spec.executor.lifecycle"]


@pytest.mark.parametrize("is_on", [True, False])
def test_a_disabled_block_of_dynamic_allocation_leaves_it_to_the_conf(is_on):
    conf = {"spark.dynamicAllocation.enabled": is_on, "spark.dynamicAllocation.maxExecutors": 9}
    spec = {"dynamicAllocation": {"enabled": False, "maxExecutors": 3}, "sparkConf": conf}
    plan = manifest_plan(**spec)
    assert plan.has_dynamic_allocation is is_on
    assert plan.conf["spark.dynamicAllocation.maxExecutors"] == "9"
    assert warned(**spec) == ["spec.dynamicAllocation"] * is_on
