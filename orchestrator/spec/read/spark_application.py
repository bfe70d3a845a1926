"""Converts a SparkApplication to a job.

The fields that the operator's webhook would apply to pods become part of the pod templates.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.fields import ROLES, Json, Model, RoleName, written_names
from orchestrator.spec.job import Job, Sizes, SparkSettings
from orchestrator.spec.operator_options import KUEUE, OperatorFeatures
from orchestrator.spec.read import operator_input
from orchestrator.spec.read.local_dir_volumes import local_dir_conf, mounts_in_conf
from orchestrator.spec.read.manifest import Manifest, ManifestRole, ManifestSpec
from orchestrator.spec.read.manifest_paths import template_paths
from orchestrator.spec.read.manifest_pods import applied_fields, own_template, pod_template
from orchestrator.spec.spark_conf import FIXED_VARIABLES, K8S, with_ids
from orchestrator.spec.validation import FaultCollector

_MANIFEST_NAME_BY_FIELD = {
    "main": "mainApplicationFile",
    "args": "arguments",
    "podTemplate": "template",
}


def as_manifest_fault(fault: Fault) -> Fault:
    """Change a fault's path from the job's field to the SparkApplication's."""
    if not fault.path or fault.path[0] in ("name", "namespace", "labels"):
        return replace(fault, path=("metadata", *fault.path) if fault.path else ())
    match fault.path:
        case ("operator", "driverMemoryLimit" | "executorMemoryLimit" as field):
            return replace(fault, path=("spec", field.removesuffix("MemoryLimit"), "memoryLimit"))
        case ("operator", *rest):
            return replace(fault, path=("spec", *rest))
    return replace(
        fault, path=("spec", *(_MANIFEST_NAME_BY_FIELD.get(str(step), step) for step in fault.path))
    )


def read_manifest(content: Json, collector: FaultCollector) -> Job | None:
    """Convert a SparkApplication document to a job, and record its faults and warnings."""
    if not (manifest := collector.validate(Manifest, operator_input.tidied(content, collector))):
        return None
    spec, metadata = operator_input.settled(manifest, collector), manifest.metadata
    if not (spec.main_application_file or spec.main_class):
        collector.refuse(("spec", "mainApplicationFile"), "This field is required.", "Add it.")
    given = spec.to_json()
    _warn_of_ignored_fields(spec, given, collector)
    labels = metadata.get("labels", {})
    kueue_labels = {key: value for key, value in labels.items() if key.startswith(KUEUE)}
    annotations = dict(metadata.get("annotations", {}))
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    templates = {role: own_template(manifest, role, collector) for role in ROLES}
    fields = {role: applied_fields(given.get(role, {}), templates[role]) for role in ROLES}
    roles: dict[str, Json] = {
        role: _role_fields(spec, role, fields[role], templates[role], collector) for role in ROLES
    }
    _warn_of_unmounted_volumes(spec, roles, collector)
    job = {
        **_fields_of(given, SparkSettings),
        **_retry_fields(spec, collector),
        **roles,
        "writtenAs": "SparkApplication",
        "writtenIn": [
            path for role in ROLES for path in template_paths(role, fields[role], templates[role])
        ],
        "name": metadata.get("name") or metadata.get("generateName", "").rstrip("-") or None,
        "namespace": metadata.get("namespace") or None,
        "labels": {key: value for key, value in labels.items() if key not in kueue_labels},
        "main": spec.main_application_file or "spark-internal",
        "bundle": manifest.bundle,
        "type": spec.type,
        "mainClass": spec.main_class or None,
        "args": spec.arguments,
        "image": spec.image,
        "deps": given.get("deps", {}),
        "sparkConf": _merged_conf(spec, collector),
        "cleanupAfter": spec.time_to_live_seconds,
        "podTemplate": {"spec": {"nodeSelector": spec.node_selector}} if spec.node_selector else {},
        "operator": {
            **_fields_of(given, OperatorFeatures),
            "labels": kueue_labels,
            "annotations": annotations,
            "driverMemoryLimit": spec.driver.memory_limit,
            "executorMemoryLimit": spec.executor.memory_limit,
        },
    }
    in_job = FaultCollector()
    result = in_job.validate(Job, job)
    collector.faults += map(as_manifest_fault, in_job.faults)
    return result


def _fields_of(given: Json, base: type[Model]) -> Json:
    """Return those of a model's given fields that its base class `base` declares."""
    names = written_names(base)
    return {key: value for key, value in given.items() if key in names}


def _warn_of_ignored_fields(spec: ManifestSpec, given: Json, collector: FaultCollector) -> None:
    if spec.mode == "client":
        collector.warn(("spec", "mode"), "Berth runs the driver in a pod.", "Write `cluster`.")
    if spec.driver.pod_name:
        problem = "Berth names the driver anew for each attempt."
        fix = "Remove it, and find pods by the label `berth.dev/job-id`."
        collector.warn(("spec", "driver", "podName"), problem, fix)
    for role in ROLES:
        for index, variable in enumerate(getattr(spec, role).env or ()):
            if variable["name"] in FIXED_VARIABLES[role]:
                problem = f"Spark sets {variable['name']} itself, and in Berth its value holds."
                is_scratch = variable["name"] == "SPARK_LOCAL_DIRS"
                fix = "Name the volume `spark-local-dir-1`." if is_scratch else "Remove it."
                collector.warn(("spec", role, "env", index), problem, fix)
    if spec.executor.lifecycle and spec.spark_conf.get("spark.decommission.enabled") == "true":
        problem = "With decommissioning on, Spark puts its own hook in place of these."
        fix = "Call yours from the script of `spark.kubernetes.decommission.script`."
        collector.warn(("spec", "executor", "lifecycle"), problem, fix)
    for name in {"failureRetries", "retryInterval"} & given.keys():
        collector.warn(("spec", name), "The operator ignores this too.", "Use `restartPolicy`.")


def _warn_of_unmounted_volumes(
    spec: ManifestSpec, roles: dict[str, Json], collector: FaultCollector
) -> None:
    pods = (role["podTemplate"].get("spec", {}) for role in roles.values())
    used = {volume["name"] for pod in pods for volume in pod.get("volumes", ())}
    used |= {mount["name"] for role in ROLES for mount in mounts_in_conf(spec, role)}
    for index, volume in enumerate(spec.volumes or ()):
        if volume["name"] not in used:
            problem = "No container mounts this volume, so it is left out."
            collector.warn(
                ("spec", "volumes", index), problem, "Add it to a role's `volumeMounts`."
            )


def _retry_fields(spec: ManifestSpec, collector: FaultCollector) -> Json:
    """Convert `restartPolicy` to a job's `retries` and `retryDelay`."""
    if (policy := spec.restart_policy) is None:
        return {}
    if policy.type == "Never":
        return {"retries": 0}
    delay = policy.on_failure_retry_interval or policy.on_submission_failure_retry_interval
    if policy.type == "Always":
        problem = "Berth retries a failure without limit, but does not rerun a job that succeeds."
        collector.warn(("spec", "restartPolicy", "type"), problem, "To rerun it, submit it again.")
        return {"retries": "unlimited", "retryDelay": delay}
    if policy.on_submission_failure_retries and not policy.on_failure_retries:
        collector.warn(
            ("spec", "restartPolicy", "onSubmissionFailureRetries"),
            "Berth has one count, `onFailureRetries`, for failed runs and failed submissions.",
            "Set that to the number you want.",
        )
    return {"retries": policy.on_failure_retries, "retryDelay": delay}


def _merged_conf(spec: ManifestSpec, collector: FaultCollector) -> dict[str, str]:
    conf = dict(spec.spark_conf)
    for key, value, path in _conf_in_fields(spec):
        if conf.get(key, value) != value:
            operator_input.warn_of_loser(collector, ("sparkConf", key), path)
        conf[key] = value
    return conf


def _conf_in_fields(spec: ManifestSpec) -> Iterator[tuple[str, str, FieldPath]]:
    """Yield the conf key, value and path of each field that only stands for a Spark conf key."""
    driver = spec.driver
    yield from local_dir_conf(spec)
    for key, value in spec.hadoop_conf.items():
        yield f"spark.hadoop.{key}", value, ("hadoopConf", key)
    for key, value in driver.service_labels.items():
        yield f"{K8S}.driver.service.label.{key}", value, ("driver", "serviceLabels", key)
    for key, value in driver.service_annotations.items():
        yield f"{K8S}.driver.service.annotation.{key}", value, ("driver", "serviceAnnotations", key)
    if driver.kubernetes_master:
        yield f"{K8S}.driver.master", driver.kubernetes_master, ("driver", "kubernetesMaster")
    if (delete := spec.executor.delete_on_termination) is not None:
        path = ("executor", "deleteOnTermination")
        yield f"{K8S}.executor.deleteOnTermination", str(delete).lower(), path
    # Newer versions of Spark lay their defaults for these two over a template's.
    if (grace := spec.executor.termination_grace_period_seconds) is not None:
        path = ("executor", "terminationGracePeriodSeconds")
        yield f"{K8S}.executor.terminationGracePeriodSeconds", str(grace), path
    for name in ROLES:
        role: ManifestRole = getattr(spec, name)
        if _may_escalate(role.security_context or {}):
            key = f"{K8S}.{name}.securityContext.allowPrivilegeEscalation"
            yield key, "true", (name, "securityContext")
        for kind, entries in (("label", role.labels), ("annotation", role.annotations)):
            for key, value in entries.items():
                if with_ids(value, name) != value:
                    yield f"{K8S}.{name}.{kind}.{key}", value, (name, f"{kind}s", key)


def _may_escalate(context: Json) -> bool:
    """Tell whether a container asks to gain privileges, or for what Kubernetes counts as that."""
    is_admin = "CAP_SYS_ADMIN" in context.get("capabilities", {}).get("add", ())
    return bool(context.get("allowPrivilegeEscalation", context.get("privileged") or is_admin))


def _role_fields(
    spec: ManifestSpec, name: RoleName, given: Json, own: Json, collector: FaultCollector
) -> Json:
    role: ManifestRole = getattr(spec, name)
    return {
        **_fields_of(given, Sizes),
        **({"instances": spec.executor.instances} if name == "executor" else {}),
        "image": role.image,
        "serviceAccount": role.service_account,
        "podTemplate": pod_template(spec, name, given, own, collector),
    }
