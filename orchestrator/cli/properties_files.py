"""Reads Spark conf from Java properties files, as spark-submit does."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import javaproperties

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.read.documents import read_file
from orchestrator.spec.read.job import MAX_JOB_BYTES

# Spark trims spaces and control characters off a value, but not a line break that was escaped.
_TRIMMED = "".join(chr(code) for code in range(0x21) if chr(code) not in "\r\n")
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Property:
    """A conf key's value, and the file and line, or the flag, that gave it."""

    value: str
    source: str
    line: int | None = None


def read_properties(paths: Iterable[Path]) -> dict[str, Property]:
    """Return the files' entries by key. A later entry replaces an earlier one."""
    entries = {}
    for path in paths:
        source, line, data = str(path), 1, read_file(path, MAX_JOB_BYTES)
        try:
            # As in Spark, a comment may be in any encoding.
            for element in javaproperties.parse(data.decode(json.detect_encoding(data), "replace")):
                if isinstance(element, javaproperties.KeyValue):
                    if "\N{REPLACEMENT CHARACTER}" in element.source:
                        problem = "This is not UTF-8 or UTF-16 text."
                        raise InvalidInput([Fault((), problem, "Save it as UTF-8.", source, line)])
                    entries[element.key] = Property(element.value.strip(_TRIMMED), source, line)
                line += len(_LINE_BREAK.findall(element.source))
        except javaproperties.InvalidUEscapeError as error:
            problem = f"`{error.escape}` is not an escape: `\\u` takes four hexadecimal digits."
            fix = "Write `\\\\` for a backslash."
            raise InvalidInput([Fault((), problem, fix, source, line)]) from None
    return entries


def default_files(environ: Mapping[str, str]) -> list[Path]:
    """Return the path of `spark-defaults.conf`, if there is one where Spark looks."""
    home = environ.get("SPARK_HOME")
    folder = environ.get("SPARK_CONF_DIR") or (home and f"{home}/conf")
    return [path] if folder and (path := Path(folder, "spark-defaults.conf")).is_file() else []
