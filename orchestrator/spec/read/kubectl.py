"""Takes a manifest as `kubectl apply` does, which is laxer than Berth is with its own files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.validation import FaultCollector

KIND, GROUP = "SparkApplication", "sparkoperator.k8s.io"
API_VERSION = f"{GROUP}/v1beta2"

_OPERATOR_BY_GROUP = {
    "spark.apache.org": "Apache's Spark operator",
    "spark.stackable.tech": "Stackable's operator",
    "radanalytics.io": "the radanalytics operator",
    "sparkoperator.hpe.com": "HPE's operator",
}
_OLDER_VERSIONS = ("v1alpha1", "v1beta1")
_TEMPLATES = tuple(("spec", role, "template") for role in ROLES)


def other_api_fault(content: Json) -> Fault | None:
    """Return the one fault of a SparkApplication that has the fields of another API."""
    group, _, version = str(content.get("apiVersion")).partition("/")
    if operator := _OPERATOR_BY_GROUP.get(group):
        problem = f"This is a SparkApplication of {operator}, and Berth reads only Kubeflow's."
        fix = f"Rewrite it as a Berth job, or with the fields of `{API_VERSION}`."
    elif group == GROUP and version in _OLDER_VERSIONS:
        problem = f"This is the Kubeflow operator's old {version}, and Berth reads only v1beta2."
        fix = f"Write `{API_VERSION}`, and give `cores` as whole numbers."
    else:
        return None
    return Fault(("apiVersion",), problem, fix)


def repeat_warnings(repeats: Iterable[Fault]) -> list[Fault]:
    problem = "This key is given twice, and its last value counts."
    return [replace(each, problem=problem) for each in repeats]


def as_applied(content: Json, collector: FaultCollector) -> Json:
    """Return a manifest without what `kubectl get` adds, and without the nulls that get dropped."""
    content = {key: value for key, value in content.items() if key != "status"}
    if isinstance(metadata := content.get("metadata"), dict):
        content["metadata"] = {k: v for k, v in metadata.items() if k != "managedFields"}
    applied: Json = _without_nulls(content, (), collector)
    return applied


def _without_nulls(value: Any, path: FieldPath, collector: FaultCollector) -> Any:
    if not isinstance(value, (dict, list)):
        return value
    kept = {}
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        if item is not None:
            kept[step] = _without_nulls(item, (*path, step), collector)
        elif isinstance(value, list) and path[:3] not in _TEMPLATES:
            kept[step] = None  # The API server refuses it, but doesn't look into a template.
        elif step != "creationTimestamp":  # Go's clients write that null.
            problem = "This has no value, so it is left out."
            collector.warn((*path, step), problem, "Give it one, or remove it.")
    return kept if isinstance(value, dict) else list(kept.values())
