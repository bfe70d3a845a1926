import json

import pytest

from orchestrator.backends.direct import driver_conf
from orchestrator.backends.operator.application import render
from orchestrator.plan import predict_pod
from orchestrator.plan.operator_features import operator_objects
from orchestrator.plan.operator_features.batch_scheduling import VOLCANO_GROUP
from orchestrator.spec.operator_options import KUEUE_QUEUE
from tests.support.specs import manifest_plan, plan_of, requiring, rule

ROLES = ("driver", "executor")
PLACEMENT = {
    "tolerations": [{"key": "batch", "operator": "Exists"}],
    "nodeSelector": {"pool": "batch"},
    "affinity": requiring([rule("disk", "Exists")]),
}
DEFAULTS = {"defaults": {"podTemplate": {"spec": PLACEMENT}}}
SIZES = {"driver": {"coreRequest": "500m"}, "executor": {"instances": 3, "memory": "2g"}}


def pods_of(plan):
    return [predict_pod(plan, role) for role in ROLES]


@pytest.mark.parametrize("backend", ["direct", "operator"])
@pytest.mark.parametrize("scheduler", ["volcano", "yunikorn", "coscheduler"])
def test_the_batch_scheduler_is_both_pods_scheduler_whatever_else_names_one(backend, scheduler):
    conf = {"spark.kubernetes.scheduler.name": "other"}
    plan = manifest_plan({"backend": backend}, batchScheduler=scheduler, sparkConf=conf)
    assert [pod["spec"]["schedulerName"] for pod in pods_of(plan)] == [scheduler] * 2
    assert not conf.keys() & driver_conf(plan).keys()


def test_volcano_s_group_asks_for_all_that_the_pods_request():
    plan = manifest_plan(batchScheduler="volcano", batchSchedulerOptions={"queue": "q"}, **SIZES)
    (group,) = operator_objects(plan)
    resources = {"cpu": "3500m", "memory": f"{1433 + 3 * 2867}Mi"}
    assert group["spec"] == {"minMember": 1, "minResources": resources, "queue": "q"}
    named = [pod["metadata"]["annotations"][VOLCANO_GROUP] for pod in pods_of(plan)]
    assert named == [group["metadata"]["name"]] * 2


def test_a_job_may_size_its_group_or_bring_its_own():
    options = {"resources": {"cpu": "9"}}
    plan = manifest_plan(batchScheduler="volcano", batchSchedulerOptions=options)
    assert operator_objects(plan)[0]["spec"]["minResources"] == {"cpu": "9"}
    own = manifest_plan(batchScheduler="volcano", driver={"annotations": {VOLCANO_GROUP: "mine"}})
    assert operator_objects(own) == []


def test_yunikorn_s_placeholders_go_where_the_pods_would_and_do_not_pass_for_them():
    options = {"batchScheduler": "yunikorn", "batchSchedulerOptions": {"queue": "root.etl"}}
    plan = manifest_plan(DEFAULTS, {"labels": {"team": "data"}}, **options, **SIZES)
    driver, executor = pods_of(plan)
    groups = json.loads(driver["metadata"]["annotations"]["yunikorn.apache.org/task-groups"])
    for group, pod, count in zip(groups, (driver, executor), (1, 3), strict=True):
        assert group == {
            "name": pod["metadata"]["annotations"]["yunikorn.apache.org/task-group-name"],
            "minMember": count,
            "minResource": pod["spec"]["containers"][-1]["resources"]["requests"],
            "labels": {"team": "data"},
            **PLACEMENT,
        }
        assert pod["metadata"]["labels"]["queue"] == "root.etl"


@pytest.mark.parametrize(
    "operator", [{"batchScheduler": "yunikorn"}, {"labels": {KUEUE_QUEUE: "q"}}]
)
def test_the_operator_gets_the_plain_fields_that_reservations_are_made_from(operator):
    spec = render(plan_of({"backend": "operator", **DEFAULTS}, operator=operator))["spec"]
    assert all(spec[role].items() >= PLACEMENT.items() for role in ROLES)
    assert "berth.dev" not in str([spec[role].get("labels") for role in ROLES])


@pytest.mark.parametrize(
    "job", [{"operator": {"labels": {KUEUE_QUEUE: "q"}}}, {"labels": {KUEUE_QUEUE: "q"}}]
)
def test_on_direct_kueue_admits_the_driver_and_each_executor(job):
    driver, executor = (pod["metadata"] for pod in pods_of(plan_of({"backend": "direct"}, **job)))
    assert driver["labels"][KUEUE_QUEUE] == executor["labels"][KUEUE_QUEUE] == "q"
    assert executor["labels"]["kueue.x-k8s.io/managed"] == "true"
    assert "kueue.x-k8s.io/pod-suspending-parent" in executor["annotations"]
    assert "kueue" not in str(driver["annotations"])


def test_under_the_operator_kueue_admits_the_application_and_not_its_pods():
    plan = manifest_plan({"backend": "operator"}, {"labels": {KUEUE_QUEUE: "q"}}, suspend=True)
    assert render(plan)["metadata"]["labels"][KUEUE_QUEUE] == "q"
    assert "kueue" not in str(pods_of(plan))
