"""Finds the settings that would have no effect, since Spark or Berth ignores or replaces them."""

from __future__ import annotations

from orchestrator.errors import FieldPath
from orchestrator.spec import pod_settings
from orchestrator.spec.fields import RoleName
from orchestrator.spec.job import PodFields, Settings
from orchestrator.spec.parsers.spark_conf import probably_meant
from orchestrator.spec.spark_conf import (
    BACKEND_KEYS,
    TEMPLATE_FILE_KEYS,
)
from orchestrator.spec.validation import FaultCollector


def report_ignored_conf(layer: Settings, collector: FaultCollector, *, is_manifest: bool) -> None:
    """Report the conf keys that Berth leaves out, and those that Spark would not know."""
    for key, value in layer.spark_conf.items():
        path = ("sparkConf", key)
        if key in TEMPLATE_FILE_KEYS:
            report = collector.warn if is_manifest else collector.refuse
            problem = "Only the command line reads this file, and only from its own machine."
            fix = "Give the path of a local file, or put its content in the pod template."
            report(path, problem, fix)
        elif key in BACKEND_KEYS or key == "spark.master":
            if not _changes_nothing(key, value):
                collector.warn(path, "Berth's backend sets this, so it is left out.", "Remove it.")
        elif not key.startswith("spark."):
            fix = f"For Hadoop, write `spark.hadoop.{key}`."
            collector.warn(path, "Spark ignores keys that don't start with `spark.`.", fix)
        elif meant := probably_meant(key):
            collector.warn(path, "Spark may ignore this key.", f"Did you mean `{meant}`?")


def warn_of_overwritten_fields(
    scope: PodFields, role: RoleName | None, collector: FaultCollector
) -> None:
    """Warn of the parts of a pod template that Spark replaces, or can't start with."""
    at: FieldPath = (role, "podTemplate", "spec") if role else ("podTemplate", "spec")
    sized_role = role or "executor"

    def overwritten(path: FieldPath, field: str) -> None:
        collector.warn((*at, *path), "Spark overwrites this.", f"Set `{field}` instead.")

    if scope.pod_template.get("spec", {}).get("restartPolicy", "Never") != "Never":
        overwritten(("restartPolicy",), "retries")
    for index, container in pod_settings.spark_containers(scope.pod_template):
        for name in ("image", "imagePullPolicy"):
            if name in container:
                overwritten(("containers", index, name), name)
        for bound, resource, field in (
            ("requests", "cpu", "coreRequest"),
            ("requests", "memory", "memory"),
            ("limits", "memory", "memory"),
        ):
            if resource in container.get("resources", {}).get(bound, {}):
                overwritten(
                    ("containers", index, "resources", bound, resource), f"{sized_role}.{field}"
                )
        if container.get("args"):
            problem = "These come before Spark's own arguments, which most images can't start with."
            collector.warn((*at, "containers", index, "args"), problem, "Use the job's `args`.")


def _changes_nothing(key: str, value: str) -> bool:
    """Tell whether a key that the backend sets only says what the backend does anyway."""
    if key == "spark.master":
        return value.startswith(("k8s://", "local"))
    return key.endswith(".podTemplateContainerName") or value == "cluster"
