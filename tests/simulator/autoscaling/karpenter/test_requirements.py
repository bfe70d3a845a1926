from hypothesis import given
from hypothesis import strategies as st

from simulator.autoscaling.karpenter.requirements import requirements_of
from simulator.model.labels import Requirement

NUMBERS = [str(it) for it in range(1, 6)]
VALUES = [*NUMBERS, "text"]
EXPRESSIONS = st.one_of(
    st.tuples(st.sampled_from(["In", "NotIn"]), st.lists(st.sampled_from(VALUES), min_size=1)),
    st.tuples(st.sampled_from(["Gt", "Lt"]), st.sampled_from([[it] for it in NUMBERS])),
    st.tuples(st.sampled_from(["Exists", "DoesNotExist"]), st.just([])),
).map(lambda it: Requirement("key", it[0], tuple(it[1])))


@given(st.lists(EXPRESSIONS, min_size=1, max_size=4))
def test_an_intersection_holds_the_values_that_kube_scheduler_would_accept(expressions):
    values = requirements_of(expressions)["key"]
    accepted = [it for it in ["0", *VALUES, "6"] if all(each.accepts(it) for each in expressions)]
    assert [it for it in ["0", *VALUES, "6"] if values.accepts(it)] == accepted
    assert values.example() in (accepted or [None])
