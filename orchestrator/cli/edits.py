"""Applies spark-submit's flags and `--set` to a job. What the command line says wins."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from orchestrator.cli.options import Changes
from orchestrator.errors import InvalidInput
from orchestrator.spec.fields import Json
from orchestrator.spec.job import Deps, SparkDeps, is_shipped
from orchestrator.spec.merging import fresh
from orchestrator.spec.read.documents import decode, parse_documents, read_file
from orchestrator.spec.spark_conf import FIELD_BY_KEY

Steps = tuple[str, ...]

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
# Keys in these have dots of their own, so the rest of a path is one key.
_MAPS = ("sparkConf", "env", "labels", "annotations", "nodeSelector", "limits", "requests")
# A field and its conf key must agree, so setting one removes the other.
_TWINS = [(("sparkConf", key), tuple(map(to_camel, field))) for key, field in FIELD_BY_KEY.items()]


def edit_job(job: Json, changes: Changes, args: Sequence[str]) -> Json:
    job = fresh(job)
    for steps, value in _settings(changes):
        for pair in _TWINS:
            if steps in pair:
                _remove(job, pair[pair[0] == steps])
        _put(job, steps, value)
    for name in SparkDeps.model_fields:
        if listed := getattr(changes, name):
            added = [item for item in map(str.strip, listed.split(",")) if item]
            added = list(map(_from_here, added)) if name in Deps.FILE_LISTS else added
            given = _get(job, ("deps", to_camel(name))) or []
            _put(
                job,
                ("deps", to_camel(name)),
                [*([given] if isinstance(given, str) else given), *added],
            )
    return {**job, "args": list(args)} if args else job


def _settings(changes: Changes) -> Iterator[tuple[Steps, Any]]:
    if changes.properties_file:
        text = decode(read_file(changes.properties_file), str(changes.properties_file))
        for line in re.sub(r"\\\r?\n\s*", "", text).splitlines():
            if entry := re.fullmatch(r"\s*([^#!\s][^\s=:]*)\s*[=:]?\s*(.*?)\s*", line):
                yield ("sparkConf", entry[1]), entry[2]
    for key, value in (_pair("--conf", each) for each in changes.conf):
        yield ("sparkConf", key), value
    for flag, path in _PATH_BY_FLAG.items():
        if (value := getattr(changes, flag)) is not None:
            yield _steps(path), value
    for path, value in (_pair("--set", each) for each in changes.set):
        steps = _steps(path)
        is_entry = steps[-2:-1] in (("sparkConf",), ("annotations",))
        if value == "null" or (value.startswith(("[", "{")) and not is_entry):
            documents = parse_documents(value.encode(), f"--set {path}")
            yield steps, documents[0].content if documents else None
        else:
            yield steps, value


def _pair(flag: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InvalidInput.of(f"{flag} {text}: this sets nothing.", f"Write {flag} NAME=VALUE.")
    return key, value


def _steps(path: str) -> Steps:
    steps = re.sub(r"\[(\d+)\]", r".\1", path).split(".")
    for index, step in enumerate(steps[:-1]):
        if step in _MAPS and not steps[index + 1].isdecimal():
            return *steps[: index + 1], ".".join(steps[index + 1 :])
    return tuple(steps)


def _from_here(location: str) -> str:
    """A path in a flag starts from the working directory, not from the job file's."""
    is_path = is_shipped(location) and not location.startswith("file:")
    return str(Path(location).expanduser().absolute()) if is_path else location


def _get(job: Any, steps: Steps) -> Any:
    for step in steps:
        job = job.get(step) if isinstance(job, dict) else None
    return job


def _remove(job: Json, steps: Steps) -> None:
    if isinstance(holder := _get(job, steps[:-1]), dict):
        holder.pop(steps[-1], None)


def _put(holder: Any, steps: Steps, value: Any) -> None:
    for depth, step in enumerate(steps, start=1):
        key: str | int = step
        if isinstance(holder, list) and step.isdecimal() and int(step) < len(holder):
            key = int(step)
        elif isinstance(holder, dict):
            holder.setdefault(step, None)
        else:
            problem = f"Cannot set {'.'.join(steps)}: the job has no such place."
            raise InvalidInput.of(problem, "Set the whole value, as in --set 'args=[a, b]'.")
        if depth == len(steps):
            holder[key] = value
            if value is None:
                del holder[key]
        else:
            holder[key] = {} if holder[key] is None else holder[key]
            holder = holder[key]
