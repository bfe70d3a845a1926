import json

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.read.json_lines import JsonLines

TEXT = st.text('ab"\\{}[],: \n', max_size=4)
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
)


@given(st.dictionaries(TEXT, VALUES, max_size=3), st.sampled_from([None, 2]))
def test_the_lines_are_those_that_yaml_finds_in_the_same_text(content, indent):
    text = json.dumps(content, indent=indent)
    (as_yaml,) = parse_documents(f"---\n{text}".encode())
    assert dict(JsonLines(text, first_line=2)) == as_yaml.lines
