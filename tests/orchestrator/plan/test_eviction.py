from dataclasses import replace

import pytest

from orchestrator.plan import make_plan
from orchestrator.plan.eviction import DO_NOT_DISRUPT, NO_EVICTION, SAFE_TO_EVICT
from orchestrator.plan.serialization import plan_from_json, plan_to_json
from tests.support.servers import config_of
from tests.support.specs import job_of, plan_of, pod_spec, requiring, rule

ALLOWED = {DO_NOT_DISRUPT: "false", SAFE_TO_EVICT: "true"}
IN_TEMPLATE = {"podTemplate": {"metadata": {"annotations": ALLOWED}}}
IN_CONF = {f"spark.kubernetes.executor.annotation.{key}": it for key, it in ALLOWED.items()}
SPOT = "cloud.google.com/gke-spot"
APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}


def annotations(plan):
    return plan.executor.template["metadata"]["annotations"]


@pytest.mark.parametrize("way", [IN_TEMPLATE, {"executor": IN_TEMPLATE}, {"sparkConf": IN_CONF}])
def test_the_job_and_the_config_can_each_say_otherwise(way):
    assert annotations(plan_of(**way)) == ALLOWED
    assert annotations(make_plan(config_of(defaults=way), job_of())) == ALLOWED


@pytest.mark.parametrize(
    ("spec", "is_harmless"),
    [
        ({}, True),
        ({"affinity": requiring([rule(SPOT, "NotIn", "true")])}, True),
        ({"affinity": requiring([rule(SPOT, "In", "true")])}, False),
        ({"nodeSelector": {SPOT: "true"}}, False),
        (
            {
                "affinity": {
                    "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}
                }
            },
            False,
        ),
    ],
)
def test_safe_to_evict_is_left_off_where_autopilot_could_not_run_the_pod(spec, is_harmless):
    expected = NO_EVICTION if is_harmless else {DO_NOT_DISRUPT: "true"}
    assert annotations(plan_of(executor=pod_spec(**spec))) == expected


@pytest.mark.parametrize("own", [None, {}, {DO_NOT_DISRUPT: "true"}, {"team": "etl"}])
def test_a_plan_that_was_stored_without_them_has_the_same_hashes(own):
    metadata = {} if own is None else {"annotations": own}
    plan = plan_of(executor={"podTemplate": {"metadata": metadata}})
    stored = plan_to_json(plan)
    del (
        stored["hashed_executor_metadata"],
        stored["executor"]["template"]["metadata"]["annotations"],
    )
    stored["executor"]["template"]["metadata"] |= metadata
    earlier = plan_from_json(stored)
    assert (earlier.digest, earlier.shape) == (plan.digest, plan.shape)
    assert replace(plan, hashed_executor_metadata=None).digest != plan.digest
