import pytest

from orchestrator.backends.operator.application import render
from orchestrator.plan import explain, predict_pod
from orchestrator.spec.fields import ROLES
from tests.support.servers import config_of
from tests.support.specs import job_of, manifest_plan, plan_of

KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"


def ways_to_set(value, key="team"):
    labels = {key: value}
    template = {"podTemplate": {"metadata": {"labels": labels}}}
    return [
        {"labels": labels},
        template,
        {role: {"labels": labels} for role in ROLES},
        dict.fromkeys(ROLES, template),
        {"sparkConf": {f"spark.kubernetes.{role}.label.{key}": value for role in ROLES}},
    ]


def with_queue(**queue):
    return {"queues": {"default": queue}}


def label_of_each_pod(plan, key="team"):
    return [predict_pod(plan, role)["metadata"]["labels"].get(key) for role in ROLES]


QUEUES = [{"labels": {"team": "data"}}, *({"defaults": it} for it in ways_to_set("data"))]


@pytest.mark.parametrize("queue", QUEUES)
@pytest.mark.parametrize("own", [*ways_to_set("mine"), {"operator": {"labels": {"team": "mine"}}}])
def test_a_job_cannot_override_a_label_of_its_queue(queue, own):
    config = with_queue(**queue)
    plan = plan_of(config, **own)
    assert label_of_each_pod(plan) == ["data", "data"]
    assert plan.driver.template["metadata"]["labels"]["team"] == "data"
    assert "mine" not in str(render(plan))
    (warning,) = plan.warnings
    assert "`team`" in warning
    origins = explain(config_of(**config), job_of(**own))
    sources = {it.source for it in origins if it.path.endswith(".team")}
    assert sources
    assert all(source.startswith("queues.default.") for source in sources)


@pytest.mark.parametrize("backend", ["direct", "operator"])
def test_a_manifest_cannot_override_one_either(backend):
    config = {"backend": backend, **with_queue(labels={"team": "data", KUEUE_QUEUE: "etl"})}
    metadata = {"labels": {"team": "mine", KUEUE_QUEUE: "mine"}}
    plan = manifest_plan(config, metadata, executor={"labels": {"team": "mine-{{APP_ID}}"}})
    assert label_of_each_pod(plan) == ["data", "data"]
    assert label_of_each_pod(plan, KUEUE_QUEUE) == ["etl", "etl"]
    assert "mine" not in str(render(plan))
    assert len(plan.warnings) == 2


def test_a_label_that_is_fixed_for_one_role_is_free_on_the_other():
    config = with_queue(defaults={"driver": {"labels": {"team": "data"}}})
    plan = plan_of(config, labels={"team": "mine"}, operator={"labels": {"team": "mine"}})
    assert label_of_each_pod(plan) == ["data", "mine"]
    assert "team" not in render(plan)["metadata"]["labels"]  # The operator would copy it to both.


def test_a_label_that_the_queue_puts_on_the_application_is_fixed():
    config = with_queue(defaults={"operator": {"labels": {KUEUE_QUEUE: "etl"}}})
    assert KUEUE_QUEUE not in plan_of(config).driver.template["metadata"]["labels"]
    for own in ({"labels": {KUEUE_QUEUE: "mine"}}, {"operator": {"labels": {KUEUE_QUEUE: "mine"}}}):
        plan = plan_of(config, **own)
        assert render(plan)["metadata"]["labels"][KUEUE_QUEUE] == "etl"
        assert label_of_each_pod(plan, KUEUE_QUEUE) == ["etl", "etl"]


def test_yunikorns_queue_option_does_not_override_the_label():
    options = {"batchScheduler": "yunikorn", "batchSchedulerOptions": {"queue": "mine"}}
    plan = plan_of(with_queue(labels={"queue": "etl"}), operator=options)
    assert label_of_each_pod(plan, "queue") == ["etl", "etl"]
    assert "`queue`" in plan.warnings[0]


def test_a_queues_labels_win_over_its_defaults_and_never_replace_berths_own():
    labels = {"team": "data", "berth.dev/job-id": "other"}
    plan = plan_of(with_queue(labels=labels, defaults={"labels": {"team": "old"}}))
    assert label_of_each_pod(plan) == ["data", "data"]
    assert label_of_each_pod(plan, "berth.dev/job-id") == ["preview", "preview"]
    assert not plan.warnings


@pytest.mark.parametrize("labels", ways_to_set("data"))
def test_a_plan_with_no_conflict_is_as_if_no_label_were_fixed(labels):
    own = {"labels": {"team": "data", "cost": "low"}}
    plan = plan_of(with_queue(defaults=labels), **own)
    assert plan == plan_of({"defaults": labels}, **own)


def test_a_label_of_the_platforms_defaults_can_be_overridden():
    plan = plan_of({"defaults": {"labels": {"team": "data"}}}, labels={"team": "mine"})
    assert (label_of_each_pod(plan), plan.warnings) == (["mine", "mine"], ())
