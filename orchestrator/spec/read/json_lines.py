"""Finds the line of each field in JSON text, which Python's parser doesn't report."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator, Mapping

from orchestrator.errors import FieldPath

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{},\n]|[^\s\[\]{},:]+')


class JsonLines(Mapping[FieldPath, int]):
    """The lines of one valid JSON value's fields. They are looked for only if a fault asks."""

    def __init__(self, text: str, first_line: int) -> None:
        self._text, self._first_line = text, first_line

    def __getitem__(self, path: FieldPath) -> int:
        return self._lines[path]

    def __iter__(self) -> Iterator[FieldPath]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def repeats(self) -> Iterator[tuple[FieldPath, int]]:
        """Yield the path and the line of each key that its object already has."""
        return ((path, line) for path, line, is_repeat in self._fields() if is_repeat)

    @functools.cached_property
    def _lines(self) -> dict[FieldPath, int]:
        return {path: line for path, line, _ in self._fields()}

    def _fields(self) -> Iterator[tuple[FieldPath, int, bool]]:
        """Yield the path and the line of each key and list item, and whether it is a repeat."""
        path: list[str | int] = []
        keys: list[set[str]] = []  # Of each object or list that is open.
        line, expects_key = self._first_line, False
        for token in _TOKEN.findall(self._text):
            if token == "\n":
                line += 1
            elif token in ("]", "}"):
                del path[-1], keys[-1]
            elif token == ",":
                expects_key = isinstance(step := path[-1], str)
                path[-1] = step + 1 if isinstance(step, int) else step
            else:
                if expects_key:
                    path[-1] = key = json.loads(token)
                    yield tuple(path), line, key in keys[-1]
                    keys[-1].add(key)
                elif not path or isinstance(path[-1], int):
                    yield tuple(path), line, False
                if (expects_key := token == "{") or token == "[":
                    path.append("" if expects_key else 0)
                    keys.append(set())
