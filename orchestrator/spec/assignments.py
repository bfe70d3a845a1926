"""Sets a job's fields by their paths, as `--set executor.memory=4g` does."""

from __future__ import annotations

import os
import re
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.errors import InvalidInput
from orchestrator.spec.fields import Json
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.spark_conf import FIELD_BY_KEY

KeyPath = tuple[str, ...]

# The keys of these maps may contain dots, so all that follows one in a path is a single key.
_MAP_FIELDS = ("sparkConf", "env", "labels", "annotations", "nodeSelector", "limits", "requests")
# Each pair is a Spark conf key and the field that means the same. Setting one removes the other.
_EQUIVALENT_PATHS = [
    (("sparkConf", key), tuple(map(to_camel, field))) for key, field in FIELD_BY_KEY.items()
]


def assign(job: Json, steps: KeyPath, value: Any) -> None:
    """Set a field, in place, and remove the job's other spelling of it. None removes both."""
    for pair in _EQUIVALENT_PATHS:
        if steps in pair:
            remove_at(job, pair[1] if steps == pair[0] else pair[0])
    put_at(job, steps, value)


def read_assignment(text: str) -> tuple[str, Any]:
    """Return the path and the value of a `--set`. A list, a map and `null` are read as YAML."""
    path, value = split_assignment("--set", text)
    is_always_text = parse_path(path)[-2:-1] in (("sparkConf",), ("annotations",))
    if value == "null" or (value.startswith(("[", "{")) and not is_always_text):
        documents = parse_documents(os.fsencode(value), f"--set {path}")
        return path, documents[0].content if documents else None
    return path, value


def split_assignment(flag: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InvalidInput.of(f"{flag} {text}: this sets nothing.", f"Write {flag} NAME=VALUE.")
    return key, value


def parse_path(path: str) -> KeyPath:
    """Split a path such as `args[0]` or `sparkConf.spark.master` into its keys."""
    steps = re.sub(r"\[(\d+)\]", r".\1", path).split(".")
    for index, step in enumerate(steps[:-1]):
        if step in _MAP_FIELDS and not steps[index + 1].isdecimal():
            return *steps[: index + 1], ".".join(steps[index + 1 :])
    return tuple(steps)


def get_at(job: Any, steps: KeyPath) -> Any:
    for step in steps:
        job = job.get(step) if isinstance(job, dict) else None
    return job


def remove_at(job: Json, steps: KeyPath) -> None:
    if isinstance(parent := get_at(job, steps[:-1]), dict):
        parent.pop(steps[-1], None)


def put_at(parent: Any, steps: KeyPath, value: Any) -> None:
    """Set the value at a path, and create the mappings above it. None deletes the value."""
    for depth, step in enumerate(steps, start=1):
        key: str | int = step
        if isinstance(parent, list) and step.isdecimal() and int(step) < len(parent):
            key = int(step)
        elif isinstance(parent, dict):
            parent.setdefault(step, None)
        else:
            problem = f"Cannot set {'.'.join(steps)}: the job has no such place."
            raise InvalidInput.of(problem, "Set the whole value, as in --set 'args=[a, b]'.")
        if depth == len(steps):
            parent[key] = value
            if value is None:
                del parent[key]
        else:
            parent[key] = {} if parent[key] is None else parent[key]
            parent = parent[key]
