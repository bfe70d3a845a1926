import re

import pytest
import yaml

from orchestrator.backends.direct import driver_conf
from orchestrator.backends.operator.application import render
from orchestrator.check.references import needed_by
from orchestrator.plan import Attempt, predict_pod
from orchestrator.plan.operator_features import operator_objects
from orchestrator.plan.operator_features.metric_names import exporter_config
from tests.support.specs import manifest_plan, plan_of, refusal_of, spark_of


def monitoring(prometheus=None, **more):
    exporter = {"jmxExporterJar": "/agent.jar", **(prometheus or {})}
    return {
        "exposeDriverMetrics": True,
        "exposeExecutorMetrics": False,
        "prometheus": exporter,
        **more,
    }


def test_only_the_role_that_exposes_metrics_gets_the_exporter():
    options = monitoring({"port": 9404})
    plan = manifest_plan(monitoring=options, driver={"javaOptions": "-Da=b"})
    conf, (config_map,) = driver_conf(plan), operator_objects(plan)
    driver, executor = predict_pod(plan, "driver"), predict_pod(plan, "executor")
    agent = "-javaagent:/agent.jar=9404:/etc/metrics/conf/prometheus.yaml"
    assert conf["spark.driver.extraJavaOptions"] == f"-Da=b {agent}"
    assert conf["spark.metrics.namespace"] == "default.etl"
    assert set(config_map["data"]) == {"metrics.properties", "prometheus.yaml"}
    assert driver["metadata"]["annotations"]["prometheus.io/port"] == "9404"
    assert 9404 in [port["containerPort"] for port in spark_of(driver)["ports"]]
    assert config_map["metadata"]["name"] in str(driver["spec"]["volumes"])
    assert "prom" not in str(executor)
    assert "spark.executor.extraJavaOptions" not in conf
    assert needed_by(plan) == {}


def test_files_in_the_image_need_no_config_map():
    options = monitoring({"configFile": "/jmx.yaml"}, metricsPropertiesFile="/metrics.properties")
    plan = manifest_plan(monitoring=options)
    conf = driver_conf(plan)
    assert conf["spark.driver.extraJavaOptions"].endswith("=8090:/jmx.yaml")
    assert (conf["spark.metrics.conf"], operator_objects(plan)) == ("/metrics.properties", [])


def test_the_operator_is_left_to_add_it_once():
    spec = render(manifest_plan({"backend": "operator"}, monitoring=monitoring()))["spec"]
    assert spec.pop("monitoring") == monitoring()
    assert not re.search("prom|agent", str(spec))


def test_an_annotation_in_the_conf_does_not_undo_the_exporter_s():
    key = "spark.kubernetes.driver.annotation.prometheus.io/port"
    plan = manifest_plan(monitoring=monitoring(), sparkConf={key: "1"})
    assert key not in driver_conf(plan)
    assert predict_pod(plan, "driver")["metadata"]["annotations"]["prometheus.io/port"] == "8090"


def test_a_long_name_leaves_room_for_the_exporter_s_volume():
    plan = plan_of(None, Attempt("j" * 12), name="x" * 60, operator={"monitoring": monitoring()})
    assert max(len(it["name"]) for it in predict_pod(plan, "driver")["spec"]["volumes"]) == 63


@pytest.mark.parametrize(
    ("bean", "metric", "executor"),
    [
        ("driver.jvm.heap.used><>Value", "spark_driver_jvm_heap.used", None),
        ("driver.DAGScheduler.time><>Count", "spark_driver_DAGScheduler_time_count", None),
        ("7.executor.bytesRead><>Count", "spark_executor_bytesRead_count", "7"),
        ("7.jvm.heap.used><>Value", "spark_executor_jvm_heap.used", "7"),
    ],
)
def test_the_default_rules_name_spark_s_beans(bean, metric, executor):
    rules = yaml.safe_load(exporter_config())["rules"]
    matches = ((re.fullmatch(it["pattern"], f"metrics<name=data.etl.{bean}"), it) for it in rules)
    match, rule = next(pair for pair in matches if pair[0])
    named = {"name": rule["name"], **rule["labels"]}
    filled = {key: match.expand(value.replace("$", "\\")) for key, value in named.items()}
    assert (filled["name"], filled["app_id"], filled.get("executor_id")) == (
        metric,
        "etl",
        executor,
    )


def test_the_exporter_s_port_keeps_the_name_that_the_job_gave_it_too():
    driver = {"ports": [{"name": "metrics", "containerPort": 8090, "protocol": "TCP"}]}
    pod = predict_pod(manifest_plan(monitoring=monitoring(), driver=driver), "driver")
    names = [it["name"] for it in spark_of(pod)["ports"] if it["containerPort"] == 8090]
    assert names == ["metrics", "jmx-exporter"]


@pytest.mark.parametrize(
    ("driver", "said"),
    [
        ({"ports": [{"name": "jmx-exporter", "containerPort": 1}]}, "a port named jmx-exporter"),
        ({"configMaps": [{"name": "a", "path": "/etc/metrics/conf"}]}, "at /etc/metrics/conf"),
        ({"configMaps": [{"name": "a", "path": "/etc/spark/conf"}]}, "at /etc/spark/conf"),
    ],
)
def test_a_clash_that_the_api_server_would_refuse_is_refused_now(driver, said):
    spec = {"monitoring": monitoring(), "sparkConfigMap": "files", "driver": driver}
    assert said in refusal_of(manifest_plan, **spec)
