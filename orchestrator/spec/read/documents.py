"""Turns the bytes of a YAML or JSON file into documents.

Scalars stay the text that was typed, and each field's type decides what the text means. So
`3.10`, `007`, `2026-01-31` and `NO` never become 3.1, 7, a date and false.
"""

from __future__ import annotations

import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec.parsers.values import UNSTORABLE, UNSTORABLE_FAULT
from orchestrator.spec.read.json_lines import JsonLines
from orchestrator.spec.read.yaml_syntax import compose_yaml
from orchestrator.spec.read.yaml_values import (
    MAX_DEPTH,
    MAX_REPEATS,
    TOO_DEEP,
    ValueBuilder,
    repeated_key,
)

MAX_FILE_BYTES = 64 * 2**20
# Of a key and those above it, together. Every fault beneath a key repeats them.
MAX_PATH_CHARACTERS = 4096
_MOST_FAULTS = 100

_JSON_SEPARATOR = re.compile(r"\s*")


@dataclass(frozen=True, eq=False)
class Document:
    """One YAML or JSON document, with its file's name and the line of each field."""

    content: Any
    source: str | None = None
    lines: Mapping[FieldPath, int] = field(default_factory=dict)
    root: FieldPath = ()  # The path of `content` in `lines`, if it is an item of a list.
    block_lines: Mapping[FieldPath, int] = field(default_factory=dict)  # Where `|` texts begin.
    repeats: tuple[Fault, ...] = ()  # Keys that are given twice. `content` has their last values.
    unreadable: tuple[Fault, ...] = ()  # Bare placeholders, unknown tags and bad merges.
    before_merge: tuple[Fault, ...] = ()  # Keys that a later `<<` sets too, which kubectl prefers.

    def part(self, content: Any, path: FieldPath) -> Document:
        """Return the value at `path` as a document, with the faults that lie in it."""

        def within(faults: Iterable[Fault]) -> tuple[Fault, ...]:
            inside = (each for each in faults if each.path[: len(path)] == path)
            return tuple(replace(each, path=each.path[len(path) :]) for each in inside)

        return replace(
            self,
            content=content,
            root=(*self.root, *path),
            repeats=within(self.repeats),
            unreadable=within(self.unreadable),
            before_merge=within(self.before_merge),
        )

    def locate(self, fault: Fault) -> Fault:
        """Return the fault with its file, and the line of its field or of the nearest ancestor."""
        found: FieldPath = ()
        for step in (*self.root, *fault.path):
            if not (deeper := self._step_into(found, step)):
                break
            found = deeper
        line = fault.line or self.lines.get(found)
        return replace(fault, source=fault.source or self.source, line=line)

    def _step_into(self, path: FieldPath, step: str | int) -> FieldPath | None:
        """Return the path of a field or an item. A list of maps may stand for one map."""
        if (*path, step) in self.lines:
            return *path, step
        items = itertools.takewhile(
            self.lines.__contains__, ((*path, i) for i in itertools.count())
        )
        return max(((*item, step) for item in items if (*item, step) in self.lines), default=None)

    def in_order(self, faults: Iterable[Fault]) -> list[Fault]:
        """Sort located faults as the file has their fields, even within one line."""

        def position(fault: Fault) -> list[int]:
            found, value = [fault.line or 0], self.content
            for step in fault.path:
                if isinstance(value, dict) and step in value:
                    found.append(list(value).index(step))
                elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                    found.append(step)
                else:
                    break
                value = value[step]
            return found

        return sorted(faults, key=position)


def read_file(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's bytes, or raise InvalidInput that names it."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), most)
    except OSError as error:
        problem = f"Cannot be read: {error.strerror}."
        raise InvalidInput.of(problem, "Check the path.", source=str(path)) from None


def read_stream(stream: BinaryIO, source: str, most: int = MAX_FILE_BYTES) -> bytes:
    """Return a stream's bytes, or raise InvalidInput once there are too many."""
    content = io.BytesIO()
    while data := stream.read(2**20):
        content.write(data)
        if content.tell() > most:
            problem = f"This is over {most // 2**20:,} MiB."
            raise InvalidInput.of(problem, "Check that it is the right file.", source=source)
    return content.getvalue()


def parse_documents(data: bytes, source: str | None = None) -> list[Document]:
    """Parse YAML or JSON, and return the documents that are not empty.

    `source` names the file in faults. Malformed text raises InvalidInput.
    """
    documents = parse_leniently(data, source)
    refuse_malformed(fault for each in documents for fault in (*each.repeats, *each.unreadable))
    return documents


def refuse_malformed(faults: Iterable[Fault]) -> None:
    """Raise InvalidInput if there are any of documents' `repeats` or `unreadable` values."""
    if found := sorted(itertools.islice(faults, _MOST_FAULTS), key=lambda it: it.line or 0):
        raise InvalidInput(found, code="malformed")


def parse_leniently(data: bytes, source: str | None = None) -> list[Document]:
    """Parse as `parse_documents` does, but leave `repeats` and `unreadable` to the caller."""
    try:
        text = decode(data)
        documents = _parse_json(text) or list(_parse_yaml(text))
    except InvalidInput as error:
        located = (replace(fault, source=source) for fault in error.faults)
        raise InvalidInput(located, code="malformed") from None
    documents = [_in_file(each, source) for each in documents if each.content is not None]
    found = (each.locate(fault) for each in documents for fault in find_bad_text(each.content))
    if faults := list(itertools.islice(found, _MOST_FAULTS)):
        raise InvalidInput(faults)
    return documents


def _in_file(document: Document, source: str | None) -> Document:
    repeats = tuple(replace(each, source=source) for each in document.repeats)
    unreadable = tuple(replace(each, source=source) for each in document.unreadable)
    return replace(document, source=source, repeats=repeats, unreadable=unreadable)


def find_bad_text(value: Any, path: FieldPath = (), path_length: int = 0) -> Iterator[Fault]:
    """Yield a fault for each key or text, at any depth, that could not be stored or shown."""
    if isinstance(value, str) and UNSTORABLE.search(value):
        yield replace(UNSTORABLE_FAULT, path=path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_bad_text(item, (*path, index), path_length)
    elif isinstance(value, dict):
        for key, item in value.items():
            if (length := path_length + len(key)) > MAX_PATH_CHARACTERS:
                problem = (
                    f"A key here is too long: a path may have {MAX_PATH_CHARACTERS:,} characters."
                )
                yield Fault(path, problem, "Check for a missing `:`, or shorten the key.")
            elif UNSTORABLE.search(key):
                yield replace(UNSTORABLE_FAULT, path=(*path, ascii(key)[1:-1]))
            elif not isinstance(item, str) or UNSTORABLE.search(item):
                yield from find_bad_text(item, (*path, key), length)


def decode(data: bytes, source: str | None = None) -> str:
    """Decode UTF-8, UTF-16 or UTF-32 text, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        fault = Fault((), "This is not UTF-8 or UTF-16 text.", "Save it as UTF-8.", source, line)
        raise InvalidInput([fault]) from None


def _parse_json(text: str) -> list[Document]:
    """Parse one or more JSON values. Return none if the text is not JSON, as it may be YAML."""
    position = len(text) - len(text.lstrip())
    if not text.startswith(("{", "["), position):
        return []
    has_lines = "\n" in text.strip()  # To say "line 1" of what a program sent helps nobody.
    has_repeats = False

    def to_mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal has_repeats
        mapping = dict(pairs)
        has_repeats = has_repeats or len(mapping) < len(pairs)
        return mapping

    decoder = json.JSONDecoder(
        object_pairs_hook=to_mapping, parse_int=str, parse_float=str, parse_constant=str
    )
    documents, line = [], text.count("\n", 0, position) + 1
    try:
        while position < len(text):
            content, end = decoder.raw_decode(text, position)
            end += len(next(_JSON_SEPARATOR.finditer(text, end))[0])
            _check_depth(content, MAX_DEPTH)
            lines = JsonLines(text[position:end], line)
            found = itertools.islice(lines.repeats(), MAX_REPEATS) if has_repeats else ()
            repeats = tuple(repeated_key(path, at if has_lines else None) for path, at in found)
            documents.append(Document(content, lines=lines if has_lines else {}, repeats=repeats))
            position, line = end, line + text.count("\n", position, end)
    except json.JSONDecodeError:
        return []
    except RecursionError:
        raise InvalidInput([TOO_DEEP]) from None
    return documents


def _check_depth(value: Any, levels_left: int) -> None:
    if levels_left < 0:
        raise InvalidInput([TOO_DEEP])
    if isinstance(value, (dict, list)):
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, levels_left - 1)


def _parse_yaml(text: str) -> Iterator[Document]:
    for root in compose_yaml(text):
        builder = ValueBuilder()
        yield Document(
            builder.build(root, ()),
            lines=builder.lines,
            block_lines=builder.block_lines,
            repeats=tuple(builder.repeats),
            unreadable=tuple(builder.unreadable),
            before_merge=tuple(builder.before_merge),
        )
