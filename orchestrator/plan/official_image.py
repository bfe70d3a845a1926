"""Gives Spark the folders that it writes to, where a pod's security context takes them away.

In the official images those are `/tmp`, and a working directory that only the user and the group
`spark` may write to. A pod that can write to both gets nothing, and is as the operator makes it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from orchestrator.plan.conf_volumes import volumes_in_conf
from orchestrator.plan.staging import Staging, working_dir_template
from orchestrator.plan.templates import spark_container
from orchestrator.spec import Job
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import Deps
from orchestrator.spec.merging import overlay
from orchestrator.spec.pod_settings import in_spark_container

SPARK_ID = 185  # Of the user and of the group.
WORKING_DIR = "/opt/spark/work-dir"
TMP = "/tmp"
_NAMED_SPARK = re.compile(r"(.*/)?spark([:@][^/]*)?")


def writable_template(
    template: Json,
    role: RoleName,
    conf: Mapping[str, str],
    job: Job,
    staging: Staging,
    version: str,
) -> Json:
    """Return what a role's template needs for Spark to write its files, which is often nothing."""
    spark, pod = spark_container(template), template["spec"].get("securityContext", {})
    context = pod | spark.get("securityContext", {})
    if can_write_to_image(context):
        return {}
    mounts = spark_mounts(template, role, conf)
    has_working_dir = staging.is_needed or "workingDir" in spark or _covers(mounts, WORKING_DIR)
    needs_working_dir = not has_working_dir and _writes_to_working_dir(job, staging.deps, version)
    if context.get("readOnlyRootFilesystem"):
        if _covers(mounts, TMP):
            return working_dir_template() if needs_working_dir else {}
        return overlay(_tmp_template(), {} if has_working_dir else working_dir_template())
    groups = (context.get("runAsGroup"), pod.get("fsGroup"), *pod.get("supplementalGroups", ()))
    if has_working_dir or SPARK_ID in groups:
        return {}
    # A manifest's own image already suits its user id, or it would not run under the operator.
    may_be_official = _NAMED_SPARK.fullmatch(spark.get("image", ""))
    if job.written_as == "SparkApplication" and not (may_be_official and needs_working_dir):
        return {}
    # Unlike a volume, the group leaves the image's own files in the working directory.
    return {"spec": {"securityContext": {"supplementalGroups": [SPARK_ID]}}}


def spark_mounts(template: Json, role: RoleName, conf: Mapping[str, str]) -> list[Json]:
    """Return the mounts of Spark's container: the template's, and those that Spark adds by conf."""
    in_conf = (mount for _, mount in volumes_in_conf(role, conf))
    return [*spark_container(template).get("volumeMounts", ()), *in_conf]


def can_write_to_image(context: Json) -> bool:
    """Tell whether a security context leaves Spark the rights of the image's own user."""
    is_own_user = context.get("runAsUser") in (None, 0, SPARK_ID)
    return is_own_user and not context.get("readOnlyRootFilesystem")


def _writes_to_working_dir(job: Job, deps: Deps, version: str) -> bool:
    """Spark copies a main jar and all dependencies there, and 4.0.0 keeps SQL's artifacts there."""
    has_deps = deps.packages or any(getattr(deps, name) for name in Deps.FILE_LISTS)
    return bool(has_deps or job.language != "Python" or version == "4.0.0")


def _covers(mounts: Iterable[Json], folder: str) -> bool:
    return any(PurePosixPath(folder).is_relative_to(each["mountPath"] or ".") for each in mounts)


def _tmp_template() -> Json:
    mount = in_spark_container(volumeMounts=[{"name": "berth-tmp", "mountPath": TMP}])
    return overlay(mount, {"spec": {"volumes": [{"name": "berth-tmp", "emptyDir": {}}]}})
