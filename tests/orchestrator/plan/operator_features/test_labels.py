import pytest

from orchestrator.plan import explain, predict_pod
from orchestrator.plan.operator_features.labels import APP_NAME, LAUNCHED_BY_OPERATOR
from orchestrator.spec import read_jobs
from simulator.model.labels import Selector
from tests.support.servers import config_of
from tests.support.specs import REQUIRED, manifest_json, manifest_plan, plan_of, rule

BACKENDS = ("direct", "operator")


def labels_of(plan, role="driver"):
    return predict_pod(plan, role)["metadata"]["labels"]


def following(selector):
    term = {"topologyKey": "zone", "labelSelector": selector}
    return {"affinity": {"podAffinity": {REQUIRED: [term]}}}


def selects_own_driver(backend, selector):
    plan = manifest_plan({"backend": backend}, executor=following(selector))
    (term,) = predict_pod(plan, "executor")["spec"]["affinity"]["podAffinity"][REQUIRED]
    return Selector.of_term(term, {}).matches(labels_of(plan))


def test_under_the_operator_any_job_s_pods_have_its_labels():
    plan = plan_of({"backend": "operator"})
    wanted = {APP_NAME: plan.name, LAUNCHED_BY_OPERATOR: "true"}
    assert all(labels_of(plan, role).items() >= wanted.items() for role in ("driver", "executor"))


def test_on_direct_a_manifest_keeps_its_name_and_calls_no_webhook():
    labels = labels_of(manifest_plan({"backend": "direct"}, {"name": "etl.v2"}), "executor")
    assert (labels[APP_NAME], labels["spark-app-name"]) == ("etl.v2", "etl-v2")
    assert LAUNCHED_BY_OPERATOR not in labels
    assert APP_NAME not in labels_of(plan_of({"backend": "direct"}))


def test_a_name_that_no_label_can_hold_gives_way_to_the_attempt_s():
    plan = manifest_plan({"backend": "direct"}, {"name": "x" * 70})
    assert labels_of(plan)[APP_NAME] == plan.name


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ({"matchLabels": {APP_NAME: "etl"}}, True),
        ({"matchLabels": {"spark-app-name": "etl", LAUNCHED_BY_OPERATOR: "true"}}, True),
        ({"matchExpressions": [rule(APP_NAME, "In", "other", "etl")]}, True),
        ({"matchExpressions": [rule(LAUNCHED_BY_OPERATOR, "In", "true")]}, True),
        ({"matchExpressions": [rule(LAUNCHED_BY_OPERATOR, "Exists")]}, True),
        ({"matchLabels": {APP_NAME: "other"}}, False),
        ({"matchExpressions": [rule(APP_NAME, "NotIn", "etl")]}, False),
        ({"matchExpressions": [rule(LAUNCHED_BY_OPERATOR, "DoesNotExist")]}, False),
    ],
)
def test_a_selector_matches_the_job_s_own_pods_as_under_the_operator(backend, selector, matches):
    assert selects_own_driver(backend, selector) is matches


def test_a_rewritten_selector_is_explained_as_berth_s():
    (job,) = read_jobs(manifest_json(executor=following({"matchLabels": {APP_NAME: "etl"}}))).jobs
    origins = explain(config_of(backend="operator"), job)
    assert [it.source for it in origins if "podAffinity" in it.path] == ["berth"]


def test_manifests_share_a_verdict_unless_one_selects_its_own_name():
    def shapes(**spec):
        return {manifest_plan({"backend": "direct"}, {"name": it}, **spec).shape for it in "ab"}

    assert len(shapes()) == 1
    assert len(shapes(executor=following({"matchLabels": {APP_NAME: "a"}}))) == 2
