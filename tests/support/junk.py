"""Spoils valid documents, for tests that no input ends in a traceback."""

import orjson
from hypothesis import strategies as st

JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**40) | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, step))


def spoil(document, data):
    """Put junk somewhere in a document."""
    *parents, last = data.draw(st.sampled_from(list(places(document))[1:]))
    holder = document
    for step in parents:
        holder = holder[step]
    holder[last] = data.draw(JUNK)
    return orjson.dumps(document)
