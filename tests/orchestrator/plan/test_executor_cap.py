import pytest

from orchestrator.backends.direct import driver_conf
from orchestrator.backends.operator.application import render
from orchestrator.plan import explain
from orchestrator.plan.serialization import plan_from_json, plan_to_json
from tests.support.servers import config_of
from tests.support.specs import job_of, plan_of

MAX = "spark.dynamicAllocation.maxExecutors"


def limited(limits, **more):
    return {"queues": {"default": {"limits": limits, **more}}}


def dynamic(**counts):
    return {"dynamicAllocation": {"enabled": True, **counts}}


@pytest.mark.parametrize(
    ("limits", "cores", "most"),
    [
        ({"cpu": 6}, 1, "5"),
        ({"requests.cpu": 6}, 2, "2"),
        ({"cpu": 60, "memory": "5Gi"}, 1, "2"),
        ({"pods": 4}, 1, "3"),
        ({"nvidia.com/gpu": 1}, 1, None),
        ({"cpu": "1e12"}, 1, None),
    ],
)
def test_the_cap_is_what_fits_the_tightest_limit_beside_the_driver(limits, cores, most):
    plan = plan_of(limited(limits), executor={"cores": cores}, **dynamic())
    assert (plan.conf.get(MAX), plan.warnings) == (most, ())


def test_a_jobs_own_maximum_is_lowered_with_a_warning_on_both_backends():
    config, job = limited({"cpu": 6}), dynamic(maxExecutors=500)
    plan = plan_of(config, **job)
    assert driver_conf(plan)[MAX] == "5"
    assert render(plan)["spec"]["dynamicAllocation"]["maxExecutors"] == 5
    assert "from 500 to 5" in plan.warnings[0]
    assert plan_from_json(plan_to_json(plan)) == plan
    sources = {it.path: it.source for it in explain(config_of(**config), job_of(**job))}
    assert sources[f"sparkConf.{MAX}"] == "queues.default.limits"


def test_a_default_maximum_is_lowered_without_one():
    plan = plan_of(limited({"cpu": 6}, defaults=dynamic(maxExecutors=500)))
    assert (plan.conf[MAX], plan.warnings) == ("5", ())


def test_a_lower_maximum_stays_and_the_job_still_shares_the_limit():
    plan = plan_of(limited({"cpu": 6}), **dynamic(maxExecutors=3))
    assert (plan.conf[MAX], plan.warnings, plan.has_limited_growth) == ("3", (), True)


@pytest.mark.parametrize(("config", "job"), [(limited({"cpu": 6}), {}), ({}, dynamic())])
def test_a_fixed_job_and_a_queue_with_no_limits_have_no_cap(config, job):
    plan = plan_of(config, **job)
    assert (plan.conf.get(MAX), plan.has_limited_growth) == (None, False)
