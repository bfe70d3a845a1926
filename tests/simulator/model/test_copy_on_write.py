from hypothesis import given
from hypothesis import strategies as st

from simulator.model.copy_on_write import CopyOnWriteDict
from tests.simulator.workloads import thorough

steps = st.tuples(st.sampled_from(["put", "put", "discard", "copy"]), *[st.integers(0, 7)] * 2)


@thorough
@given(st.lists(steps, min_size=30, max_size=200))
def test_it_and_all_its_copies_behave_as_dicts_do(steps):
    pairs = [(CopyOnWriteDict(), {})]
    for value, (action, which, key) in enumerate(steps):
        shared, plain = pairs[which % len(pairs)]
        if action == "put":
            assert shared.put(key, value) == plain.get(key)
            plain[key] = value
        elif action == "discard":
            assert shared.discard(key) == plain.pop(key, None)
        else:
            pairs.append((shared.copy(), plain.copy()))
        for shared, plain in pairs:
            assert (list(shared.items()), len(shared)) == (list(plain.items()), len(plain))
            assert (key in shared, shared.get(key)) == (key in plain, plain.get(key))
