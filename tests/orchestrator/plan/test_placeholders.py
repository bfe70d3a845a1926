"""What Spark and the kubelet fill in: ids in labels and annotations, and variables in arguments."""

import pytest

from orchestrator.backends.direct import driver_conf
from orchestrator.backends.operator.application import render
from orchestrator.plan import predict_pod
from tests.support.specs import manifest_plan, plan_of, refusal_of, spark_of

ARGUMENTS = ["s3a://$(BUCKET)/in", "$$(KEPT)"]
IDS = {"app": "{{APP_ID}}", "pod": "e{{EXECUTOR_ID}}"}


def test_a_manifest_s_arguments_reach_the_kubelet_as_they_are():
    plan = manifest_plan(arguments=ARGUMENTS)
    assert spark_of(predict_pod(plan, "driver"))["args"][-2:] == ARGUMENTS
    assert render(plan)["spec"]["arguments"] == ARGUMENTS


def test_a_job_file_s_arguments_stay_text():
    assert render(plan_of(args=ARGUMENTS))["spec"]["arguments"] == [
        "s3a://$$(BUCKET)/in",
        "$$$$(KEPT)",
    ]


@pytest.mark.parametrize("kind", ["labels", "annotations"])
def test_ids_are_filled_in_and_reach_spark_by_its_conf(kind):
    plan = manifest_plan(driver={kind: IDS}, executor={kind: IDS})
    for role, pod in (("driver", "e"), ("executor", "e1")):
        found = predict_pod(plan, role)["metadata"][kind]
        assert (found["app"], found["pod"]) == (plan.app_id, pod)
    key, application = f"spark.kubernetes.executor.{kind[:-1]}.pod", render(plan)
    assert driver_conf(plan)[key] == application["spec"]["sparkConf"][key] == IDS["pod"]
    assert "{{" not in str(application["metadata"])


def test_spark_3_fills_in_annotations_but_not_labels():
    assert manifest_plan(sparkVersion="3.5.3", driver={"annotations": IDS})
    said = refusal_of(manifest_plan, sparkVersion="3.5.3", driver={"labels": IDS})
    assert "Spark 3.5.3 fills in no ids in labels" in said


def test_a_label_that_is_invalid_once_filled_in_is_refused():
    said = refusal_of(manifest_plan, driver={"labels": {"pod": "e-{{EXECUTOR_ID}}"}})
    assert "'e-' is not a valid label value" in said
