import gzip
import json

import pytest

from tests.support.shared import ROOT
from tests.support.specs import plan_of, pod_of, refusal_of, spark_of

with gzip.open(ROOT / "tests" / "data" / "spark-pods.jsonl.gz") as lines:
    RECORDED = [json.loads(line) for line in lines]
MAINS = {"Python": "main.py", "R": "main.R", "Java": "main.jar", "Scala": "main.jar"}


def test_predicted_pods_equal_all_that_real_spark_built():
    def summary(case, role):
        main = f"local:///{MAINS[case['type']]}"
        fields = {"type": case["type"], "sparkVersion": case["spark"], "sparkConf": case["conf"]}
        pod = pod_of(role, main=main, **fields)
        return {
            **spark_of(pod)["resources"],
            "nodeSelector": pod["spec"].get("nodeSelector", {}),
            "schedulerName": pod["spec"].get("schedulerName"),
        }

    assert len(RECORDED) == 300
    for case in RECORDED:
        for role in ("driver", "executor"):
            assert summary(case, role) == case[role], case


def test_the_sum_is_spelt_out():
    conf = {"spark.executor.pyspark.memory": "1g"}
    size = plan_of(executor={"memory": "48g"}, sparkConf=conf).executor.size
    assert size.memory_sum == (
        "49152Mi heap + 19660Mi overhead (0.4 of the heap) + 1024Mi for Python = 69836Mi"
    )


def test_sizes_reach_spark_in_the_one_spelling_that_always_works():
    plan = plan_of(driver={"memory": "2Gi"}, sparkConf={"spark.executor.memory": 2048})
    assert (plan.conf["spark.driver.memory"], plan.conf["spark.executor.memory"]) == ("2048m",) * 2


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"executor": {"memory": 4}}, "executor.memory: Spark needs a heap of 450 MiB"),
        (
            {"driver": {"cores": 2, "coreLimit": "1"}},
            "driver.coreLimit: The CPU limit, 1, is below",
        ),
        ({"sparkConf": {"spark.memory.offHeap.enabled": True}}, "Off-heap is on"),
        ({"sparkConf": {"spark.executor.resource.gpu.amount": 1}}, "needs a vendor"),
        ({"sparkConf": {"spark.task.cpus": 2}}, "A task needs 2 cores"),
    ],
)
def test_what_would_stop_spark_later_is_refused_now(fields, said):
    assert said in refusal_of(plan_of, **fields)
