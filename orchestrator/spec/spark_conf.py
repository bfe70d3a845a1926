"""The Spark conf keys that Berth itself reads, and the fields that they stand for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from orchestrator.spec import values
from orchestrator.spec.fields import ROLES
from orchestrator.spec.findings import Findings, describe, refused
from orchestrator.spec.pod_schema import fold_maps

K8S = "spark.kubernetes"
INSTANCES = "spark.executor.instances"
DYNAMIC = "spark.dynamicAllocation"

# By conf key, the attribute of a layer that says the same.
FIELD_BY_KEY: Mapping[str, tuple[str, ...]] = {
    f"{K8S}.namespace": ("namespace",),
    f"{K8S}.container.image.pullPolicy": ("image_pull_policy",),
    f"{K8S}.memoryOverheadFactor": ("memory_overhead_factor",),
    f"{K8S}.pyspark.pythonVersion": ("python_version",),
    INSTANCES: ("executor", "instances"),
    f"{DYNAMIC}.enabled": ("dynamic_allocation", "enabled"),
    f"{DYNAMIC}.initialExecutors": ("dynamic_allocation", "initial_executors"),
    f"{DYNAMIC}.minExecutors": ("dynamic_allocation", "min_executors"),
    f"{DYNAMIC}.maxExecutors": ("dynamic_allocation", "max_executors"),
    f"{DYNAMIC}.shuffleTracking.enabled": ("dynamic_allocation", "shuffle_tracking_enabled"),
    f"{DYNAMIC}.shuffleTracking.timeout": ("dynamic_allocation", "shuffle_tracking_timeout"),
    **{
        key.format(role): (role, attribute)
        for role in ROLES
        for key, attribute in {
            "spark.{}.cores": "cores",
            "spark.{}.memory": "memory",
            "spark.{}.memoryOverhead": "memory_overhead",
            "spark.{}.extraJavaOptions": "java_options",
            K8S + ".{}.request.cores": "core_request",
            K8S + ".{}.limit.cores": "core_limit",
        }.items()
    },
}

# Comma-separated keys, which join the list in `deps`: on a command line, one would hide the other.
DEPS_BY_KEY: Mapping[str, str] = {
    "spark.submit.pyFiles": "py_files",
    "spark.files": "files",
    "spark.jars": "jars",
    "spark.archives": "archives",
    "spark.jars.packages": "packages",
    "spark.jars.excludes": "exclude_packages",
    "spark.jars.repositories": "repositories",
}


def _role_factor(value: Any) -> str:
    if (factor := values.factor(value)) == "0":
        raise refused("Spark refuses a role's factor of 0.", "Raise it, or set `memoryOverhead`.")
    return factor


_count = values.whole_number(0)
_executors = values.whole_number(0, values.MAX_EXECUTORS)
_ROLE_PARSERS: Mapping[str, Callable[[Any], Any]] = {
    "spark.{}.cores": values.cores,
    "spark.{}.memory": values.size,
    "spark.{}.memoryOverhead": values.size,
    "spark.{}.minMemoryOverhead": values.size,
    "spark.{}.memoryOverheadFactor": _role_factor,
    "spark.{}.resource.gpu.amount": _count,
    K8S + ".{}.request.cores": values.quantity,
    K8S + ".{}.limit.cores": values.quantity,
    K8S + ".{}.container.image": values.image,
    K8S + ".authenticate.{}.serviceAccountName": values.dns_name,
}
_PARSERS: Mapping[str, Callable[[Any], Any]] = {
    f"{K8S}.namespace": values.dns_label,
    f"{K8S}.container.image": values.image,
    f"{K8S}.container.image.pullPolicy": values.pull_policy,
    f"{K8S}.memoryOverheadFactor": values.factor,
    f"{K8S}.pyspark.pythonVersion": values.matching(
        "3", "a Python that Spark runs: it dropped Python 2 in version 3.1", 'Write "3".'
    ),
    INSTANCES: _executors,
    f"{DYNAMIC}.enabled": values.boolean,
    f"{DYNAMIC}.initialExecutors": _executors,
    f"{DYNAMIC}.minExecutors": _executors,
    f"{DYNAMIC}.maxExecutors": values.whole_number(1),
    f"{DYNAMIC}.shuffleTracking.enabled": values.boolean,
    "spark.executor.pyspark.memory": values.size,
    "spark.memory.offHeap.enabled": values.boolean,
    "spark.memory.offHeap.size": functools.partial(values.size, bare_unit=1),
    **{key.format(role): parse for role in ROLES for key, parse in _ROLE_PARSERS.items()},
}
KNOWN_KEYS = frozenset({*_PARSERS, *FIELD_BY_KEY, *DEPS_BY_KEY})
_KEY_BY_LOWER_CASE = {key.lower(): key for key in KNOWN_KEYS}
_key = values.matching(r"[^\s=\x00-\x1f]+", "a conf key", "Write `key: value`, with no `=`.")


def _entry(key: str, value: Any) -> str:
    if (meant := _KEY_BY_LOWER_CASE.get(_key(key).lower(), key)) != key:
        raise refused("Spark would ignore this key.", f"Did you mean `{meant}`?")
    if key in _PARSERS:
        return values.text(_PARSERS[key](value))
    spelt = values.text(value)
    is_switch = key.lower().endswith("enabled") or key == "spark.speculation"
    if spelt in ("True", "False") or (is_switch and spelt.lower() in ("yes", "no", "on", "off")):
        return values.text(values.boolean(spelt))
    return spelt


def _conf(content: Any) -> dict[str, str]:
    content = fold_maps(content)
    if not isinstance(content, dict):
        problem = f"Expected a mapping, but found {describe(content)}."
        raise refused(problem, "Write one `spark.key: value` a line.")
    findings, conf = Findings(), {}
    for key, value in content.items():
        with findings.at(key):
            conf[key] = _entry(key, value)
    findings.raise_refusal()
    return conf


SparkConf = Annotated[dict[str, str], BeforeValidator(_conf)]
