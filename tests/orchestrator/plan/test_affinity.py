import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.plan import Attempt, predict_pod
from simulator import Cluster
from tests.support.specs import (
    REQUIRED,
    node,
    plan_of,
    pod_of,
    pod_spec,
    refusal_of,
    requiring,
    rule,
)

SPOT, NOT_SPOT = rule("spot", "In", "true"), rule("spot", "DoesNotExist")
RULES = {"interruptible": {"requirement": SPOT}, "nonInterruptible": {"requirement": NOT_SPOT}}
A, B, X, Y = (rule(key, "In", value) for key, value in ("pa", "pb", "zx", "zy"))


def test_terms_multiply_and_each_gets_the_spot_rule_once():
    config = {"defaults": {**RULES, **pod_spec(affinity=requiring([A], [B, SPOT]))}}
    pod = pod_of("executor", config, interruptible=True, **pod_spec(affinity=requiring([X], [Y])))
    assert pod["spec"]["affinity"] == requiring(
        [A, X, SPOT], [A, Y, SPOT], [B, SPOT, X], [B, SPOT, Y]
    )


def test_a_term_that_no_node_could_satisfy_is_dropped_counting_the_selector():
    config = {"defaults": {**RULES, **pod_spec(affinity=requiring([A], [B], [X, SPOT], []))}}
    pod = pod_of("driver", config, **pod_spec(nodeSelector={"p": "b"}))
    assert pod["spec"]["affinity"] == requiring([B, NOT_SPOT])


def test_with_no_term_left_the_job_is_refused_and_both_rules_are_named():
    said = refusal_of(plan_of, {"defaults": RULES}, driver=pod_spec(nodeSelector={"spot": "true"}))
    assert "`spot DoesNotExist` (from defaults.nonInterruptible)" in said
    assert "`spot In [true]` (from job.driver nodeSelector)" in said


def test_after_fallback_executors_keep_off_spot_nodes():
    plan = plan_of({"defaults": RULES}, Attempt(on_demand=True), interruptible=True)
    assert predict_pod(plan, "executor")["spec"]["affinity"] == requiring([NOT_SPOT])


def test_the_spot_selector_replaces_the_platforms_but_never_the_jobs():
    defaults = {
        "interruptible": {"nodeSelector": {"pool": "spot"}},
        **pod_spec(nodeSelector={"pool": "a"}),
    }
    pod = pod_of("executor", {"defaults": defaults}, interruptible=True)
    assert pod["spec"]["nodeSelector"] == {"pool": "spot"}
    own = pod_spec(nodeSelector={"pool": "gpu"})
    assert "pool: gpu" in refusal_of(plan_of, {"defaults": defaults}, interruptible=True, **own)


KEYS, VALUES = ("a", "b"), ("1", "3", "x")
EVERY_NODE = Cluster.from_objects(
    node(
        f"n{number}", labels={key: value for key, value in zip(KEYS, values, strict=True) if value}
    )
    for number, values in enumerate(
        itertools.product((None, "0", "2", "4", "y", *VALUES), repeat=2)
    )
)
requirements = st.one_of(
    st.builds(rule, st.sampled_from(KEYS), st.sampled_from(["Exists", "DoesNotExist"])),
    st.builds(rule, st.sampled_from(KEYS), st.sampled_from(["Gt", "Lt"]), st.sampled_from("013")),
    st.builds(
        rule,
        st.sampled_from(KEYS),
        st.sampled_from(["In", "NotIn"]),
        *[st.sampled_from(VALUES)] * 2,
    ),
)
affinities = st.lists(st.lists(requirements, max_size=3), min_size=1, max_size=3)


def nodes_for(**spec):
    pod = {"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c"}], **spec}}
    return set(EVERY_NODE.evaluate(pod).feasible)


@settings(max_examples=300, deadline=None)
@given(affinities, affinities, st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES)))
def test_the_result_takes_exactly_the_nodes_that_every_layer_takes(below, above, selector):
    wanted = nodes_for(affinity=requiring(*below), nodeSelector=selector)
    wanted &= nodes_for(affinity=requiring(*above))
    config = {"defaults": pod_spec(affinity=requiring(*below), nodeSelector=selector)}
    try:
        affinity = pod_of("driver", config, **pod_spec(affinity=requiring(*above)))["spec"][
            "affinity"
        ]
    except InvalidInput:
        assert wanted == set()
        return
    assert nodes_for(affinity=affinity, nodeSelector=selector) == wanted != set()
    for term in affinity["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]:
        assert nodes_for(affinity=requiring(term["matchExpressions"]), nodeSelector=selector)
