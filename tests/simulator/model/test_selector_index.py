from hypothesis import given
from hypothesis import strategies as st

from simulator.model.labels import Requirement, Selector, equalities
from simulator.model.selector_index import SelectorIndex
from tests.simulator.workloads import thorough

keys, values = st.sampled_from("ab"), st.sampled_from("xy")
operators = st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist"])
requirements = st.builds(Requirement, keys, operators, st.lists(values, max_size=3).map(tuple))
selectors = st.lists(requirements, max_size=3).map(tuple).map(Selector)


@thorough
@given(st.lists(selectors, max_size=8), st.integers(0, 4), st.dictionaries(keys, values))
def test_each_match_is_found_once_and_nothing_that_was_removed(added, removed, labels):
    index = SelectorIndex()
    for number, selector in enumerate(added):
        index.add(selector, number)
    for number, selector in enumerate(added[:removed]):
        index.remove(selector, number)
    found, kept = index.candidates(labels), range(removed, len(added))
    assert len(found) == len(set(found))
    assert {it for it in kept if added[it].matches(labels)} <= set(found) <= set(kept)


def test_selectors_that_share_a_label_are_told_apart_by_another():
    index = SelectorIndex()
    for job in range(100):
        index.add(Selector(equalities({"app": "spark", "job": job, "role": "executor"})), job)
    assert len(index.candidates({"app": "spark", "job": "50", "role": "executor"})) <= 3
