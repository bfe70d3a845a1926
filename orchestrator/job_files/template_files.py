"""Reads the pod template files that a job's conf names, and puts them in the job.

As with spark-submit, they are files of the submitting machine. A server never reads one.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.job_files.local_paths import resolve_path
from orchestrator.spec import Job, pod_settings
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.job import Settings, is_shipped
from orchestrator.spec.merging import copy_json, overlay
from orchestrator.spec.parsers.pod import PodReader
from orchestrator.spec.read import kubectl
from orchestrator.spec.read.consistency import check_layer
from orchestrator.spec.read.documents import Document, parse_leniently, read_file, refuse_malformed
from orchestrator.spec.read.job import MAX_JOB_BYTES
from orchestrator.spec.spark_conf import K8S
from orchestrator.spec.validation import FaultCollector


@dataclass(frozen=True)
class TemplateFile:
    """One role's template file, read and checked."""

    role: RoleName
    document: Document
    template: Json
    warnings: tuple[Fault, ...]

    def locate(self, fault: Fault) -> Fault | None:
        """Return a fault in the role's merged template at its line here, if it is about this file.

        Such a fault quotes the name of the container or the volume that it is about.
        """
        if fault.path[:2] != (self.role, "podTemplate"):
            return None
        paths = dict(_names_in(self.document.content))
        quoted = [paths[it] for it in re.findall("`([^`]+)`", fault.problem) if it in paths]
        path = quoted[-1] if quoted else fault.path[2:]
        return self.document.locate(replace(fault, path=path)) if path else None


def take_template_files(job: Json, base: Path) -> tuple[Json, list[TemplateFile]]:
    """Return a job's document without the conf keys of its local template files, and those files.

    Relative paths start from `base`. A key that stays is reported when the job is checked.
    """
    if not isinstance(job.get("sparkConf"), dict):
        return job, []
    conf, files = dict(job["sparkConf"]), []
    for role in ROLES:
        key = f"{K8S}.{role}.podTemplateFile"
        container = conf.pop(f"{K8S}.{role}.podTemplateContainerName", None)
        path = _local_path(conf.get(key), base)
        # A SparkApplication may mean a file of the operator's pod.
        is_elsewhere = path and job.get("writtenAs") == "SparkApplication" and not path.exists()
        if path and not is_elsewhere:
            files.append(_read(path, role, container))
            del conf[key]
    return {**job, "sparkConf": conf}, files


def apply_template_file(job: Job, file: TemplateFile) -> Job:
    """Put a file's template under the role's own. As in Spark, all that the job sets wins."""
    role, own = file.role, job.role(file.role)
    settings = [each for each in pod_settings.in_conf(job.spark_conf) if each.role in (None, role)]
    for scope in (job, own):
        settings += pod_settings.in_fields(scope, None)
        settings += pod_settings.in_template(scope.pod_template, None)
    taken = {(each.kind, each.key) for each in settings}
    template = copy_json(file.template)
    for each in reversed(list(pod_settings.in_template(template, None))):
        if (each.kind, each.key) in taken:
            _delete(template, each.path[1:])
    merged = own.model_copy(update={"pod_template": overlay(template, own.pod_template)})
    return job.model_copy(update={role: merged})


def _local_path(location: Any, base: Path) -> Path | None:
    if not (location and isinstance(location, str)):
        return None
    location = re.sub("^local:", "file:", location)  # Here Spark reads the two alike.
    if not is_shipped(location):
        return None
    if location.startswith(("file:", "~")):
        location = resolve_path(location)
    return Path(os.path.normpath(base / location))


def _read(path: Path, role: RoleName, container: str | None) -> TemplateFile:
    documents = parse_leniently(read_file(path, MAX_JOB_BYTES), str(path))
    document = documents[-1] if documents else Document(None, str(path))
    refuse_malformed(document.unreadable)
    is_one_object = len(documents) == 1 and isinstance(document.content, dict)
    if not is_one_object or document.content.get("kind", "Pod") != "Pod":
        fix = "Write `kind: Pod` and a `spec`, and no other document."
        raise InvalidInput([document.locate(Fault(("kind",), "Expected one Pod.", fix))])
    collector = FaultCollector(warnings=kubectl.repeat_warnings(document.repeats))
    pod = kubectl.as_applied(document.content, collector)  # A copy.
    with contextlib.suppress(KeyError, TypeError, AttributeError):  # PodReader reports the shape.
        _mark_spark_container(pod["spec"]["containers"], container, collector)
    # As when Spark sends such a pod to the API server, an unknown field is dropped.
    template = PodReader(collector, drops_unknown_fields=True).read(pod, "PodTemplateSpec")
    if not collector.faults:
        _drop_what_spark_replaces(template)
        _check_as_layer(template, role, collector)
    if collector.faults:
        raise InvalidInput(document.in_order(map(document.locate, collector.faults)))
    warnings = document.in_order(map(document.locate, collector.warnings))
    return TemplateFile(role, document, template, tuple(warnings))


def _mark_spark_container(
    containers: list[Json], name: str | None, collector: FaultCollector
) -> None:
    """Rename Spark's container, which is the one named `name` or else the first, in place."""
    if not containers:
        return
    named = [each for each in containers if name and each.get("name") == name]
    if name and len(named) != 1:
        problem = f"No one container is named `{name}`, so the first is Spark's."
        collector.warn(("spec", "containers"), problem, "Correct `podTemplateContainerName`.")
    spark = named[0] if len(named) == 1 else containers[0]
    for index, each in enumerate(containers):
        if each is not spark and each.get("name") in pod_settings.SPARK_CONTAINERS:
            if not each.get("image"):
                problem = f"Spark's container is `{spark.get('name')}`, so this one needs an image."
                fix = "If it is Spark's, put it first, or name it in `podTemplateContainerName`."
                collector.refuse(("spec", "containers", index), problem, fix)
            each["name"] += "-sidecar"  # Or Berth would take it for Spark's.
    spark["name"] = pod_settings.SPARK


def _drop_what_spark_replaces(template: Json) -> None:
    """Drop the fields that a file has only to be a valid Pod, and that draw no warning."""
    for name in ("name", "namespace"):
        template.get("metadata", {}).pop(name, None)
    for _, container in pod_settings.spark_containers(template):
        container.pop("image", None)
        container.pop("imagePullPolicy", None)
    template.get("spec", {}).pop("restartPolicy", None)


def _check_as_layer(template: Json, role: RoleName, collector: FaultCollector) -> None:
    in_layer = FaultCollector()
    if layer := in_layer.validate(Settings, {role: {"podTemplate": template}}):
        check_layer(layer, in_layer)
    collector.faults += (replace(each, path=each.path[2:]) for each in in_layer.faults)
    collector.warnings += (replace(each, path=each.path[2:]) for each in in_layer.warnings)


def _names_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[str, FieldPath]]:
    """Yield each `name` in a pod, with the path of what has it."""
    if isinstance(value, Mapping):
        if isinstance(value.get("name"), str):
            yield value["name"], path
        for key, item in value.items():
            yield from _names_in(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _names_in(item, (*path, index))


def _delete(parent: Any, path: FieldPath) -> None:
    for step in path[:-1]:
        parent = parent[step]
    del parent[path[-1]]
