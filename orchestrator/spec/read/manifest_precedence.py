"""Finds what a SparkApplication's `template` sets in vain, since a field or Spark replaces it."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.operator_options import KUEUE
from orchestrator.spec.pod_settings import spark_containers
from orchestrator.spec.read.manifest import Manifest
from orchestrator.spec.spark_conf import OVERRIDABLE_VARIABLES
from orchestrator.spec.validation import FaultCollector

# By their key in a template, the fields that the webhook puts in place whole, with no merging.
_OF_POD = {
    "affinity": "affinity",
    "dnsConfig": "dnsConfig",
    "securityContext": "podSecurityContext",
    "serviceAccountName": "serviceAccount",
}
_OF_CONTAINER = ("lifecycle", "securityContext")

# The map in the template, its path there, a key of it, and the field and value that replace that.
_Override = tuple[Json, FieldPath, str, str, object]


def drop_overridden(
    template: Json, manifest: Manifest, role: RoleName, collector: FaultCollector
) -> None:
    """Take those settings out of the template, and warn of each whose value is lost."""
    at = ("spec", role, "template")
    for holder, path, key, field, value in list(_overrides(template, manifest, role)):
        if key in holder and holder.pop(key) != value:
            problem = f"`{field}` replaces this, as it does under the operator."
            collector.warn((*at, *path, key), problem, "Keep one of the two.")
    for index, container in spark_containers(template):
        for position, variable in enumerate(list(container.get("env", ()))):
            if variable["name"] in OVERRIDABLE_VARIABLES:
                container["env"].remove(variable)
                path = ("spec", "containers", index, "env", position)
                collector.warn((*at, *path), "Spark overwrites this.", f"Put it in `{role}.env`.")


def _overrides(template: Json, manifest: Manifest, role: RoleName) -> Iterator[_Override]:
    fields, pod = getattr(manifest.spec, role).to_json(), template.get("spec", {})
    for key, field in _OF_POD.items():
        if field in fields:
            yield pod, ("spec",), key, f"{role}.{field}", fields[field]
    for index, container in spark_containers(template):
        for key in filter(fields.__contains__, _OF_CONTAINER):
            yield container, ("spec", "containers", index), key, f"{role}.{key}", fields[key]
    for key, value in manifest.spec.node_selector.items():
        yield pod.get("nodeSelector", {}), ("spec", "nodeSelector"), key, "nodeSelector", value
    labels = template.get("metadata", {}).get("labels", {})
    for key, value in manifest.metadata.get("labels", {}).items():
        if not key.startswith(KUEUE):  # The operator keeps those off its pods.
            yield labels, ("metadata", "labels"), key, "metadata.labels", value
