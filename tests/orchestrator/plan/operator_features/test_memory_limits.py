import pytest

from orchestrator.backends.operator.application import render
from orchestrator.plan import predict_pod
from tests.support.specs import manifest_plan, refusal_of, spark_of


@pytest.mark.parametrize(
    ("given", "sent"), [("3g", "3g"), ("3Gi", "3Gi"), ("3G", "3072m"), (3 * 2**30, "3072m")]
)
def test_the_limit_is_raised_and_sent_as_the_webhook_can_read_it(given, sent):
    plan = manifest_plan(driver={"memoryLimit": given})
    resources = spark_of(predict_pod(plan, "driver"))["resources"]
    assert (resources["requests"]["memory"], resources["limits"]["memory"]) == ("1433Mi", "3072Mi")
    assert render(plan)["spec"]["driver"]["memoryLimit"] == sent


@pytest.mark.parametrize(("given", "said"), [("1g", "at least 1433m"), ("lots", "not a size")])
def test_a_limit_that_kubernetes_would_refuse_is_refused_now(given, said):
    assert said in refusal_of(manifest_plan, executor={"memoryLimit": given})


def test_jobs_that_differ_only_in_a_limit_do_not_share_a_verdict():
    assert len({manifest_plan(driver={"memoryLimit": it}).shape for it in ("2g", "3g")}) == 2
