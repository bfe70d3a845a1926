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

    @functools.cached_property
    def _lines(self) -> dict[FieldPath, int]:
        lines: dict[FieldPath, int] = {}
        path: list[str | int] = []
        line, expects_key = self._first_line, False
        for token in _TOKEN.findall(self._text):
            if token == "\n":
                line += 1
            elif token in ("]", "}"):
                path.pop()
            elif token == ",":
                expects_key = isinstance(step := path[-1], str)
                path[-1] = step + 1 if isinstance(step, int) else step
            else:
                if expects_key:
                    path[-1] = json.loads(token)
                lines.setdefault(tuple(path), line)
                if (expects_key := token == "{") or token == "[":
                    path.append("" if expects_key else 0)
        return lines
