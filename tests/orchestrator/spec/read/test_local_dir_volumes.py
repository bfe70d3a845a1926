from orchestrator.plan import predict_pod
from tests.support.specs import manifest_plan, spark_of

NAME = "spark-local-dir-1"


def scratch(source, mount=None, **conf):
    executor = {"volumeMounts": [{"name": NAME, "mountPath": "/disk", **(mount or {})}]}
    plan = manifest_plan(volumes=[{"name": NAME, **source}], executor=executor, sparkConf=conf)
    pod = predict_pod(plan, "executor")
    return pod["spec"]["volumes"], spark_of(pod)["volumeMounts"]


def test_each_executor_s_claim_has_its_id_and_the_mount_keeps_its_options():
    options = {"readOnly": True, "subPath": "a"}
    (volume,), mounts = scratch(
        {"persistentVolumeClaim": {"claimName": "d-SPARK_EXECUTOR_ID"}}, options
    )
    assert volume["persistentVolumeClaim"]["claimName"] == "d-1"
    assert mounts == [{"name": NAME, "mountPath": "/disk", **options}]


def test_a_volume_that_the_conf_says_more_of_is_one_volume():
    key = f"spark.kubernetes.executor.volumes.emptyDir.{NAME}.options.medium"
    volumes, _ = scratch({"emptyDir": {"sizeLimit": "1Gi"}}, **{key: "Memory"})
    assert volumes == [{"name": NAME, "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}]
