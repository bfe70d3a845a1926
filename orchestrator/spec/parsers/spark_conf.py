"""Parses `sparkConf`. Values of the keys that Berth reads are checked and normalised."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from orchestrator.spec.fields import ROLES
from orchestrator.spec.messages import LONGEST_COMPARED, closest_match, describe_value
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.spark_conf import DEPS_BY_KEY, DYNAMIC, FIELD_BY_KEY, INSTANCES, K8S
from orchestrator.spec.validation import FaultCollector, InvalidValue


def _role_factor(value: Any) -> str:
    if (factor := values.factor(value)) == "0":
        raise InvalidValue.of(
            "Spark refuses a role's factor of 0.", "Raise it, or set `memoryOverhead`."
        )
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


def correctly_cased(key: str) -> str:
    """Return the key that Berth knows, if this one differs from it only in letter case."""
    return _KEY_BY_LOWER_CASE.get(key.lower(), key)


def probably_meant(key: str) -> str | None:
    """Return the key that Berth knows, if this one looks like a misspelling of it."""
    return None if key in KNOWN_KEYS else _closest_known(key[:LONGEST_COMPARED])


@functools.lru_cache(maxsize=4096)
def _closest_known(key: str) -> str | None:
    return closest_match(key, KNOWN_KEYS, cutoff=0.95)


def _parse_entry(key: str, value: Any) -> str:
    """Return a value as Spark should get it. YAML's `yes` and Python's `True` become `true`."""
    if (meant := correctly_cased(_key(key))) != key:
        raise InvalidValue.of("Spark would ignore this key.", f"Did you mean `{meant}`?")
    if key in _PARSERS:
        return values.text(_PARSERS[key](value))
    typed = values.text(value)
    is_boolean_key = key.lower().endswith("enabled") or key == "spark.speculation"
    if typed in ("True", "False") or (
        is_boolean_key and typed.lower() in ("yes", "no", "on", "off")
    ):
        return values.text(values.boolean(typed))
    return typed


def parse_conf(content: Any) -> dict[str, str]:
    content = merge_map_list(content)
    if not isinstance(content, dict):
        problem = f"Expected a mapping, but found {describe_value(content)}."
        raise InvalidValue.of(problem, "Write one `spark.key: value` a line.")
    collector, conf = FaultCollector(), {}
    for key, value in content.items():
        with collector.at(key):
            conf[key] = _parse_entry(key, value)
    collector.raise_if_invalid()
    return conf


SparkConf = Annotated[dict[str, str], BeforeValidator(parse_conf)]
