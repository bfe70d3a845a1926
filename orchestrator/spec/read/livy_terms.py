"""Respells what Berth says of a job, for a user who wrote it as a Livy batch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import yaml
from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.job import Deps
from orchestrator.spec.spark_conf import DEPS_BY_KEY, FIELD_BY_KEY, INSTANCES, K8S

# Fields of a job that Livy has no word for. A batch sets them in its conf, after `berth.`.
OWN_FIELDS = ("interruptible", "priority", "retries", "sparkVersion", "timeout")

KEY_BY_SIZE: Mapping[str, str] = {
    "driverMemory": "spark.driver.memory",
    "driverCores": "spark.driver.cores",
    "executorMemory": "spark.executor.memory",
    "executorCores": "spark.executor.cores",
    "numExecutors": INSTANCES,
}

_RENAMED: Mapping[FieldPath, FieldPath] = {
    **{tuple(map(to_camel, field)): ("conf", key) for key, field in FIELD_BY_KEY.items()},
    **{FIELD_BY_KEY[key]: (name,) for name, key in KEY_BY_SIZE.items()},
    **{("deps", to_camel(name)): ("conf", key) for key, name in DEPS_BY_KEY.items()},
    **{("deps", to_camel(name)): (to_camel(name),) for name in Deps.FILE_LISTS},
    **{(name,): ("conf", f"berth.{name}") for name in OWN_FIELDS},
    ("main",): ("file",),
    ("mainClass",): ("className",),
    ("type",): ("className",),  # A batch shows its language by its file, or by having a class.
    ("sparkConf",): ("conf",),
    ("image",): ("conf", f"{K8S}.container.image"),
    ("imagePullSecrets",): ("conf", f"{K8S}.container.image.pullSecrets"),
    ("serviceAccount",): ("conf", f"{K8S}.authenticate.driver.serviceAccountName"),
}
_QUOTED_FIELD = re.compile(r"(?<=`)[a-zA-Z][\w.]*(?=`)")
_JOB_SNIPPET = re.compile(r"(?<=In the job, set:\n)(?:  .*\n)*  .*")


def in_livy_terms(fault: Fault) -> Fault:
    return replace(
        fault, path=_path(fault.path), problem=respelt(fault.problem), fix=respelt(fault.fix)
    )


def respelt(advice: str) -> str:
    """Rename the fields that a remedy quotes, and those in the YAML that it says to set."""
    advice = _QUOTED_FIELD.sub(lambda name: _field(tuple(name[0].split("."))), advice)
    return _JOB_SNIPPET.sub(lambda snippet: _as_settings(snippet[0]), advice)


def _path(path: FieldPath) -> FieldPath:
    for length in (3, 2, 1):
        if renamed := _RENAMED.get(path[:length]):
            return *renamed, *path[length:]
    return path


def _field(path: FieldPath) -> str:
    return Fault(_path(path), "", "").field


def _as_settings(snippet: str) -> str:
    """A pod template has no place in a batch, so advice about one stays as it is."""
    try:
        leaves = dict(_leaves(yaml.safe_load(snippet), ()))
    except yaml.YAMLError:
        return snippet
    if any(_path(path) == path for path in leaves):
        return snippet
    return "\n".join(f"  {_field(path)}: {value}" for path, value in leaves.items())


def _leaves(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value
