from orchestrator.plan import explain
from tests.support.servers import config_of
from tests.support.specs import job_of, pod_spec, rule


def test_each_value_names_the_layer_that_it_came_from():
    config = config_of(
        plugins={"k8s": {"default-tolerations": [{"key": "batch"}], "default-labels": {"a": "1"}}},
        defaults={
            "executor": {"memory": "2g", **pod_spec(nodeSelector={"disk": "ssd"})},
            "interruptible": {"requirement": rule("spot", "Exists")},
            "deps": {"packages": ["a:b:1"]},
        },
        queues={"etl": {"defaults": {"namespace": "etl", "retries": 3}}},
    )
    origins = explain(config, job_of(queue="etl", interruptible=True, labels={"a": "2"}))
    assert {origin.path: origin.source for origin in origins}.items() >= {
        "namespace": "queues.etl.defaults",
        "retries": "queues.etl.defaults",
        "deps.packages": "defaults",
        "sparkConf.spark.executor.memory": "defaults",
        "sparkConf.spark.driver.memory": "berth",
        "driver.spec.tolerations": "plugins",
        "driver.metadata.labels.a": "job",
        "executor.spec.nodeSelector.disk": "defaults.executor",
        "executor.spec.containers[spark].image": "job",
        "executor.spec.affinity.nodeAffinity.required.matchExpressions": "defaults.interruptible",
    }.items()
