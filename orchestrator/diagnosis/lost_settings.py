"""Finds the settings of a planned pod template that the real pod lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import orjson

from orchestrator.diagnosis.pod_view import spark_container
from orchestrator.spec.fields import Json

_POD_FIELDS = (
    *("affinity", "dnsConfig", "hostAliases", "hostNetwork", "priorityClassName"),
    *("runtimeClassName", "schedulerName", "securityContext", "serviceAccountName"),
    "topologySpreadConstraints",
)
_AUTOPILOT_ADJUSTMENT = "autopilot.gke.io/resource-adjustment"
_SIZED_BY_AUTOPILOT = ("cpu", "memory", "ephemeral-storage")


def lost_settings(template: Json, pod: Json, role: str) -> list[str]:
    """Name each setting that is missing or changed.

    Whatever was added to the pod is ignored, and so is what GKE and Fargate set on every pod.
    """
    annotations = pod.get("metadata", {}).get("annotations") or {}
    resized = _SIZED_BY_AUTOPILOT if _AUTOPILOT_ADJUSTMENT in annotations else ()
    return list(_lost(template["spec"], pod["spec"], role, resized))


def _set_by_the_cloud(wanted: Json, real: Json) -> Iterator[str]:
    """Yield the fields that a managed service has overwritten, as it must to run the pod."""
    scheduler = real.get("schedulerName", "")
    if scheduler == "fargate-scheduler":
        yield "schedulerName"
        if real.get("priorityClassName") == "system-node-critical":
            yield "priorityClassName"
    elif scheduler.startswith("gke.io/") and wanted.get("schedulerName") == "default-scheduler":
        yield "schedulerName"


def _lost(wanted: Json, real: Json, role: str, resized: tuple[str, ...]) -> Iterator[str]:
    for toleration in wanted.get("tolerations", ()):
        if not any(_covers(each, toleration) for each in real.get("tolerations", ())):
            yield f"the toleration {orjson.dumps(toleration).decode()}"
    for key, value in wanted.get("nodeSelector", {}).items():
        if real.get("nodeSelector", {}).get(key) != value:
            yield f"the nodeSelector {key}={value}"
    overwritten = set(_set_by_the_cloud(wanted, real))
    for field in _POD_FIELDS:
        if field not in overwritten and not _contains(real.get(field), wanted.get(field)):
            yield f"its {field} {orjson.dumps(wanted[field]).decode()[:300]}"
    yield from _missing("the volume", "name", wanted, real, "volumes")
    yield from _missing("the init container", "name", wanted, real, "initContainers")
    spark, *sidecars = wanted["containers"]
    yield from _missing("the sidecar", "name", {"containers": sidecars}, real, "containers")
    real_spark = spark_container(real, role)
    yield from _missing("the env var", "name", spark, real_spark, "env")
    yield from _missing("the mount at", "mountPath", spark, real_spark, "volumeMounts")
    if not _contains(real_spark.get("envFrom"), spark.get("envFrom")):
        yield "its envFrom"
    real_limits = real_spark.get("resources", {}).get("limits", {})
    for resource in spark.get("resources", {}).get("limits", {}):
        if resource not in real_limits and resource not in resized:
            yield f"its limit on {resource}"


def _missing(what: str, key: str, wanted: Json, real: Json, field: str) -> Iterator[str]:
    present = {item[key] for item in real.get(field, ())}
    yield from (f"{what} {item[key]}" for item in wanted.get(field, ()) if item[key] not in present)


def _covers(real: Json, wanted: Json) -> bool:
    """Whether `real` tolerates all that `wanted` does. Admission may have made it broader."""
    any_value = real.get("operator") == "Exists"
    same_value = wanted.get("operator") != "Exists" and _same(real, wanted, "value")
    return (
        (_same(real, wanted, "key") or not real.get("key"))
        and (_same(real, wanted, "effect") or not real.get("effect"))
        and (any_value or same_value)
    )


def _same(first: Json, second: Json, field: str) -> bool:
    return bool(first.get(field, "") == second.get(field, ""))


def _contains(real: Any, wanted: Any) -> bool:
    """Whether `real` has all of `wanted`, except for empty values, which the API server drops."""
    if isinstance(wanted, dict):
        return all(_contains((real or {}).get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return all(any(_contains(each, item) for each in real or ()) for item in wanted)
    return bool(real == wanted or (not wanted and (wanted is None or real is None)))
