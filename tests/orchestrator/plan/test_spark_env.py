import pytest

from orchestrator.backends.direct import driver_conf
from orchestrator.backends.operator.application import render
from orchestrator.plan import predict_pod
from tests.support.specs import env_of, manifest_plan, plan_of, pod_spec, refusal_of, spark_of


def test_a_job_s_own_conf_folder_wins_over_spark_s():
    plan = plan_of(env={"SPARK_CONF_DIR": "/mine"})
    assert env_of(predict_pod(plan, "driver"))["SPARK_CONF_DIR"] == "/mine"
    assert driver_conf(plan)["spark.executorEnv.SPARK_CONF_DIR"] == "/mine"
    assert render(plan)["spec"]["driver"]["env"] == [{"name": "SPARK_CONF_DIR", "value": "/mine"}]


def test_spark_config_map_is_that_folder_and_the_operator_mounts_it_once():
    plan = manifest_plan(sparkConfigMap="logging")
    driver = predict_pod(plan, "driver")
    folder = env_of(driver)["SPARK_CONF_DIR"]
    (mount,) = (it for it in spark_of(driver)["volumeMounts"] if it["mountPath"] == folder)
    assert {"name": mount["name"], "configMap": {"name": "logging"}} in driver["spec"]["volumes"]
    assert driver_conf(plan)["spark.executorEnv.SPARK_CONF_DIR"] == folder
    assert str(render(plan)).count("logging") == 1


@pytest.mark.parametrize(
    ("role", "name"), [("executor", "SPARK_EXECUTOR_ID"), ("driver", "SPARK_APPLICATION_ID")]
)
def test_a_variable_of_spark_s_is_declared_ahead_of_one_that_refers_to_it(role, name):
    plan = plan_of(**{role: {"env": {"LOG": f"/logs/$({name})"}}})
    first, second = plan.role(role).env
    assert (first["name"], second["name"]) == (name, "LOG")
    label = first["valueFrom"]["fieldRef"]["fieldPath"].split("'")[1]
    assert predict_pod(plan, role)["metadata"]["labels"][label] in ("1", plan.app_id)


@pytest.mark.parametrize(
    ("given", "merged"),
    [
        ([("A", "/a"), ("A", "$(A):/b:$$(A)")], [("A", "/a:/b:$$(A)")]),
        ([("A", "1"), ("B", "2"), ("A", "$(B)")], [("B", "2"), ("A", "$(B)")]),
        ([("A", "1"), ("B", "$(A)"), ("A", "2")], [("A", "2"), ("B", "1")]),
    ],
)
def test_a_variable_that_is_given_twice_keeps_what_it_refers_to(given, merged):
    plan = manifest_plan(driver={"env": [{"name": name, "value": value} for name, value in given]})
    assert [(it["name"], it["value"]) for it in plan.driver.env] == merged


@pytest.mark.parametrize("plan_with", [manifest_plan, plan_of])
def test_a_variable_that_doubles_with_each_repeat_is_refused(plan_with):
    env = [{"name": "A", "value": value} for value in ("x", *["$(A)$(A)"] * 20)]
    driver = (
        {"env": env}
        if plan_with is manifest_plan
        else pod_spec(containers=[{"name": "spark", "env": env}])
    )
    assert "takes over 128 KiB. Set A once." in refusal_of(plan_with, driver=driver)


def test_a_job_s_value_reaches_the_defaults_that_refer_to_it():
    plan = plan_of({"defaults": {"env": {"A": "1", "B": "$(A)"}}}, env={"A": "2"})
    assert plan.driver.env == [{"name": "A", "value": "2"}, {"name": "B", "value": "$(A)"}]


def test_one_file_mounted_in_spark_s_conf_folder_is_refused_with_what_works():
    def mounted_at(folder):
        mount = {"name": "l", "mountPath": f"{folder}/log4j2.properties", "subPath": "a"}
        volumes = [{"name": "l", "configMap": {"name": "logging"}}]
        return manifest_plan(volumes=volumes, driver={"volumeMounts": [mount]})

    assert "`sparkConfigMap`" in refusal_of(mounted_at, "/opt/spark/conf")
    assert mounted_at("/opt/logging")
