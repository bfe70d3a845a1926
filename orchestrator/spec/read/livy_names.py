"""Rewrites faults and remedies with Livy's field names, for a job that came as a batch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import yaml
from pydantic.alias_generators import to_camel

from orchestrator.errors import Fault, FieldPath, field_name
from orchestrator.spec.job import Deps
from orchestrator.spec.spark_conf import DEPS_BY_KEY, FIELD_BY_KEY, INSTANCES, K8S

# The fields of a job that Livy lacks. A batch sets them in its conf, as in `berth.priority`.
BERTH_ONLY_FIELDS = (
    *("cluster", "interruptible", "podSecurity", "priority"),
    *("retries", "sparkVersion", "timeout"),
)
IDEMPOTENCY_KEY = "berth.idempotencyKey"
RETRY_KEY = "berth.retryKey"  # Only a batch takes this one.
BERTH_KEYS = (IDEMPOTENCY_KEY, *(f"berth.{name}" for name in BERTH_ONLY_FIELDS))

CONF_KEY_BY_SIZE_FIELD: Mapping[str, str] = {
    "driverMemory": "spark.driver.memory",
    "driverCores": "spark.driver.cores",
    "executorMemory": "spark.executor.memory",
    "executorCores": "spark.executor.cores",
    "numExecutors": INSTANCES,
}

_LIVY_PATH_BY_FIELD: Mapping[FieldPath, FieldPath] = {
    **{tuple(map(to_camel, field)): ("conf", key) for key, field in FIELD_BY_KEY.items()},
    **{FIELD_BY_KEY[key]: (name,) for name, key in CONF_KEY_BY_SIZE_FIELD.items()},
    **{("deps", to_camel(name)): ("conf", key) for key, name in DEPS_BY_KEY.items()},
    **{("deps", to_camel(name)): (to_camel(name),) for name in Deps.FILE_LISTS},
    **{(name,): ("conf", f"berth.{name}") for name in BERTH_ONLY_FIELDS},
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


def field_of_key(key: str, text: str) -> tuple[str, str | list[str]]:
    """Return the field that one of `BERTH_KEYS` sets, and its value. Commas separate clusters."""
    name = key.removeprefix("berth.")
    return name, list(filter(None, map(str.strip, text.split(",")))) if name == "cluster" else text


def as_livy_fault(fault: Fault) -> Fault:
    """Return the fault with Livy's field names in its path and its text."""
    return replace(
        fault,
        path=_livy_path(fault.path),
        problem=with_livy_names(fault.problem),
        fix=with_livy_names(fault.fix),
    )


def with_livy_names(advice: str) -> str:
    """Rename the fields that a remedy quotes, and those in the YAML that it says to set."""
    advice = _QUOTED_FIELD.sub(lambda name: _livy_field(tuple(name[0].split("."))), advice)
    return _JOB_SNIPPET.sub(lambda snippet: _livy_snippet(snippet[0]), advice)


def _livy_path(path: FieldPath) -> FieldPath:
    for length in (3, 2, 1):
        if renamed := _LIVY_PATH_BY_FIELD.get(path[:length]):
            return *renamed, *path[length:]
    return path


def _livy_field(path: FieldPath) -> str:
    return field_name(_livy_path(path))


def _livy_snippet(snippet: str) -> str:
    """Rewrite a remedy's YAML as a batch's settings.

    If a batch can't set one of its fields, such as a pod template, the YAML is left as it is.
    """
    try:
        leaves = dict(_leaves(yaml.safe_load(snippet), ()))
    except yaml.YAMLError:
        return snippet
    if any(_livy_path(path) == path for path in leaves):
        return snippet
    return "\n".join(f"  {_livy_field(path)}: {value}" for path, value in leaves.items())


def _leaves(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value
