from hypothesis import given
from hypothesis import strategies as st

from simulator.model.layered import Layered
from tests.simulator.workloads import thorough

steps = st.tuples(st.sampled_from(["put", "put", "discard", "copy"]), *[st.integers(0, 7)] * 2)


@thorough
@given(st.lists(steps, min_size=30, max_size=200))
def test_it_and_all_its_copies_behave_as_dicts_do(steps):
    pairs = [(Layered(), {})]
    for value, (action, which, key) in enumerate(steps):
        layered, plain = pairs[which % len(pairs)]
        if action == "put":
            assert layered.put(key, value) == plain.get(key)
            plain[key] = value
        elif action == "discard":
            assert layered.discard(key) == plain.pop(key, None)
        else:
            pairs.append((layered.copy(), plain.copy()))
        for layered, plain in pairs:
            assert (list(layered.items()), len(layered)) == (list(plain.items()), len(plain))
            assert (key in layered, layered.get(key)) == (key in plain, plain.get(key))
