"""Applies `--set` and spark-submit's flags to a job. The command line wins over the file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.cli.options import JobOverrides
from orchestrator.errors import InvalidInput
from orchestrator.spec.fields import Json
from orchestrator.spec.job import Deps, SparkDeps, is_shipped
from orchestrator.spec.merging import copy_json
from orchestrator.spec.read.documents import decode, parse_documents, read_file
from orchestrator.spec.spark_conf import FIELD_BY_KEY

KeyPath = tuple[str, ...]

_PATH_BY_FLAG = {
    "name": "name",
    "main_class": "mainClass",
    "queue": "queue",
    "proxy_user": "proxyUser",
    "master": "sparkConf.spark.master",
    "driver_memory": "driver.memory",
    "driver_cores": "driver.cores",
    "driver_java_options": "driver.javaOptions",
    "driver_class_path": "sparkConf.spark.driver.extraClassPath",
    "driver_library_path": "sparkConf.spark.driver.extraLibraryPath",
    "executor_memory": "executor.memory",
    "executor_cores": "executor.cores",
    "num_executors": "executor.instances",
}
# The keys of these maps may contain dots, so all that follows one in a path is a single key.
_MAP_FIELDS = ("sparkConf", "env", "labels", "annotations", "nodeSelector", "limits", "requests")
# Each pair is a Spark conf key and the field that means the same. Setting one removes the other.
_EQUIVALENT_PATHS = [
    (("sparkConf", key), tuple(map(to_camel, field))) for key, field in FIELD_BY_KEY.items()
]


def apply_overrides(job: Json, overrides: JobOverrides, args: Sequence[str]) -> Json:
    """Return a copy of a job's document with the flags applied.

    Flags such as `--jars` add to the file's lists. `args`, if there are any, replace the file's.
    """
    job = copy_json(job)
    for steps, value in _assignments(overrides):
        for pair in _EQUIVALENT_PATHS:
            if steps in pair:
                _remove(job, pair[1] if steps == pair[0] else pair[0])
        _put(job, steps, value)
    for name in SparkDeps.model_fields:
        if listed := getattr(overrides, name):
            added = [item for item in map(str.strip, listed.split(",")) if item]
            added = list(map(_resolve_from_cwd, added)) if name in Deps.FILE_LISTS else added
            given = _get(job, ("deps", to_camel(name))) or []
            _put(
                job,
                ("deps", to_camel(name)),
                [*([given] if isinstance(given, str) else given), *added],
            )
    return {**job, "args": list(args)} if args else job


def _assignments(overrides: JobOverrides) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the path and the value that each flag sets. A later one wins over an earlier one."""
    if overrides.properties_file:
        text = decode(read_file(overrides.properties_file), str(overrides.properties_file))
        for line in re.sub(r"\\\r?\n\s*", "", text).splitlines():
            if entry := re.fullmatch(r"\s*([^#!\s][^\s=:]*)\s*[=:]?\s*(.*?)\s*", line):
                yield ("sparkConf", entry[1]), entry[2]
    for key, value in (_split_assignment("--conf", each) for each in overrides.conf):
        yield ("sparkConf", key), value
    for flag, path in _PATH_BY_FLAG.items():
        if (value := getattr(overrides, flag)) is not None:
            yield _parse_path(path), value
    for path, value in (_split_assignment("--set", each) for each in overrides.set):
        steps = _parse_path(path)
        is_always_text = steps[-2:-1] in (("sparkConf",), ("annotations",))
        if value == "null" or (value.startswith(("[", "{")) and not is_always_text):
            documents = parse_documents(os.fsencode(value), f"--set {path}")
            yield steps, documents[0].content if documents else None
        else:
            yield steps, value


def _split_assignment(flag: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InvalidInput.of(f"{flag} {text}: this sets nothing.", f"Write {flag} NAME=VALUE.")
    return key, value


def _parse_path(path: str) -> KeyPath:
    """Split a path such as `args[0]` or `sparkConf.spark.master` into its keys."""
    steps = re.sub(r"\[(\d+)\]", r".\1", path).split(".")
    for index, step in enumerate(steps[:-1]):
        if step in _MAP_FIELDS and not steps[index + 1].isdecimal():
            return *steps[: index + 1], ".".join(steps[index + 1 :])
    return tuple(steps)


def _resolve_from_cwd(location: str) -> str:
    """Make a local path absolute, since a flag's path is relative to the working directory."""
    is_path = is_shipped(location) and not location.startswith("file:")
    return str(Path(location).expanduser().absolute()) if is_path else location


def _get(job: Any, steps: KeyPath) -> Any:
    for step in steps:
        job = job.get(step) if isinstance(job, dict) else None
    return job


def _remove(job: Json, steps: KeyPath) -> None:
    if isinstance(parent := _get(job, steps[:-1]), dict):
        parent.pop(steps[-1], None)


def _put(parent: Any, steps: KeyPath, value: Any) -> None:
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
