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


def divisors(value):
    return [it for it in (2, 3) if value % it == 0]


@thorough
@given(st.lists(steps, min_size=30, max_size=200))
def test_a_search_finds_each_wanted_value_once_and_none_that_has_gone(steps):
    copies = [CopyOnWriteDict({key: -key for key in range(1, 99)})]
    for value, (action, which, key) in enumerate(steps):
        shared = copies[which % len(copies)]
        if action == "put":
            shared.put(key, value)
        elif action == "discard":
            shared.discard(key)
        else:
            copies.append(shared.copy())
        found, values = shared.candidates([(divisors, [2, 3])]), set(shared.values())
        assert len(found) == len(set(found)) < len(values)
        assert set(filter(divisors, values)) <= set(found) <= values


def test_a_search_does_not_group_again_what_an_earlier_copy_has_grouped():
    shared, grouped = CopyOnWriteDict({key: key for key in range(1000)}), []

    def itself(value):
        grouped.append(value)
        return [value]

    for key in range(1000, 1200):
        shared.put(key, key)
        assert key in shared.copy().candidates([(itself, [key])])
    assert len(grouped) < 3000
