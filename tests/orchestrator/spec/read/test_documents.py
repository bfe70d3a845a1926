import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.spec.read.documents import parse_documents, read_file
from tests.support.specs import refusal_of

YAML = "name: café\nargs: [a, b]\n"
JSON = '{\n\t"name": "café",\n\t"args": ["a", "b"]\n}\n'


def contents(data):
    return [document.content for document in parse_documents(data)]


@pytest.mark.parametrize("text", [YAML, JSON, "{name: café, args: [a, b]}"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_every_encoding_reads_as_a_clean_file_does(text, newline, encoding):
    data = text.replace("\n", newline).encode(encoding)
    assert contents(data) == [{"name": "café", "args": ["a", "b"]}]


@pytest.mark.parametrize("typed", ["2026-01-31", "007", "1.10", "1e3", "NO", "12:30", "0x1F", "="])
def test_scalars_stay_as_typed(typed):
    assert contents(f"value: {typed}".encode()) == [{"value": typed}]


def test_json_numbers_stay_as_typed():
    assert contents(b'{"a": 1.10} {"a": 1e3}') == [{"a": "1.10"}, {"a": "1e3"}]


def test_anchors_merge_and_a_merged_key_may_be_replaced():
    data = b"a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}"
    assert contents(data)[0]["b"] == {"x": "1", "y": "3"}


def test_empty_documents_are_skipped():
    assert contents(b"---\n# nothing\n---\na: 1\n---\n") == [{"a": "1"}]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"a:\n  b: 1\n  b: 2", "job.yaml:3: a.b: This key is given twice."),
        (b'{"a": {"b": 1, "b": 2}}', "job.yaml: a.b: This key is given twice."),
        (b"a:\n\tb: 1", "Indent with spaces"),
        (b"a: [1, 2\nb: 3", "job.yaml:2: This is not valid YAML"),
        (b"image: {{ .Values.image }}", "image: This holds an unrendered"),
        (b"image: {REGISTRY}/spark", "unrendered {REGISTRY}"),
        (b"a: !Ref b", "does not know the YAML tag !Ref"),
        (b"name: caf\xe9\n", "Save it as UTF-8"),
        (b"a: " + b"[" * 70 + b"]" * 70, "nested more than"),
        (b"a: " + b"[" * 100_000, "nest"),
        (b"[" * 100_000, "nested more than"),
        (b"a: &a [*a]", "Use fewer aliases"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_file_is_refused_with_its_place_and_a_fix(data, said):
    assert said in refusal_of(parse_documents, data, "job.yaml")


def test_aliases_that_expand_without_bound_are_refused():
    lines = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40))]
    assert "Use fewer aliases" in refusal_of(parse_documents, "\n".join(lines).encode())


@given(st.binary() | st.text("{}[]:,-&*!|>'\"#%@`?<\n\t a1\\").map(str.encode))
def test_any_bytes_give_documents_or_a_refusal(data):
    with contextlib.suppress(InvalidInput):
        assert all(document.content is not None for document in parse_documents(data))


LONG = "x" * 100_000


@pytest.mark.parametrize(
    "text",
    [
        f"a: &a {LONG}\nb: [{'*a, ' * 1000}]",
        f"a: &a {{k: {LONG}}}\nb: [{'{<<: *a}, ' * 1000}]",
        f"a: &a {LONG}\nb: [{'{*a : 1}, ' * 1000}]",
        f"---\na: &a {LONG[:10_000]}\nb: [{'*a, ' * 500}]\n" * 5,
    ],
    ids=["a value", "a merge", "a key", "documents that share the limit"],
)
def test_aliases_of_long_text_are_refused(text):
    assert "expand to over 8 MiB" in refusal_of(parse_documents, text.encode())


def test_of_several_merged_mappings_the_first_wins():
    data = b"a: &a {x: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {<<: [*a, *b], z: 3}"
    assert contents(data)[0]["c"] == {"x": "1", "y": "2", "z": "3"}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (rb'{"a": {"b\ud800": 1}}', r"a.b\ud800: This holds a NUL or half"),
        (rb'{"a": [{"b": "\udfff"}]}', "a[0].b: This holds a NUL or half"),
        (b'a:\n  "b\\0": 1', r"job.yaml:1: a.b\x00: This holds a NUL"),
        (b'{"a": {"%s": 1}}' % (b"k" * 5000), "a: A key here is too long"),
    ],
    ids=["key", "value", "NUL", "long key"],
)
def test_text_that_cannot_be_stored_or_shown_is_refused_anywhere(data, said):
    assert said in refusal_of(parse_documents, data, "job.yaml")


def test_a_file_with_no_end_is_refused():
    assert "over 64 MiB" in refusal_of(read_file, Path("/dev/zero"))
