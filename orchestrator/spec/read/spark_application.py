"""Converts a SparkApplication to a job.

The fields that the operator's webhook would apply to pods become part of the pod templates.
"""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.fields import ROLES, Json, Model, RoleName
from orchestrator.spec.job import Job, Sizes, SparkSettings
from orchestrator.spec.merging import overlay
from orchestrator.spec.operator_options import OperatorFeatures
from orchestrator.spec.parsers.pod import PodReader
from orchestrator.spec.pod_settings import spark_containers
from orchestrator.spec.read import operator_input
from orchestrator.spec.read.manifest import Manifest, ManifestRole, ManifestSpec
from orchestrator.spec.read.manifest_paths import template_paths
from orchestrator.spec.read.on_demand_volumes import on_demand_conf, on_demand_mounts
from orchestrator.spec.spark_conf import K8S
from orchestrator.spec.validation import FaultCollector

_MANIFEST_NAME_BY_FIELD = {
    "main": "mainApplicationFile",
    "args": "arguments",
    "podTemplate": "template",
}
_CREDENTIAL_FILES = {
    "GCPServiceAccount": ("GOOGLE_APPLICATION_CREDENTIALS", "key.json"),
    "HadoopDelegationToken": ("HADOOP_TOKEN_FILE_LOCATION", "hadoop.token"),
}
_POD_FIELDS = (
    *("affinity", "dnsConfig", "hostAliases", "hostNetwork", "initContainers", "nodeSelector"),
    *("priorityClassName", "schedulerName", "shareProcessNamespace", "tolerations"),
    "terminationGracePeriodSeconds",
)
_CONTAINER_FIELDS = ("env", "envFrom", "lifecycle", "ports", "securityContext", "volumeMounts")


def as_manifest_fault(fault: Fault) -> Fault:
    """Change a fault's path from the job's field to the SparkApplication's."""
    if not fault.path or fault.path[0] in ("name", "namespace", "labels"):
        return replace(fault, path=("metadata", *fault.path) if fault.path else ())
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
    _warn_of_ignored_fields(spec, collector)
    labels = metadata.get("labels", {})
    kueue_labels = {
        key: value for key, value in labels.items() if key.startswith("kueue.x-k8s.io/")
    }
    annotations = dict(metadata.get("annotations", {}))
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    templates = {role: _read_template(getattr(spec, role), role, collector) for role in ROLES}
    roles: dict[str, Json] = {
        role: _role_fields(spec, role, templates[role], collector) for role in ROLES
    }
    _warn_of_unmounted_volumes(spec, roles, collector)
    job = {
        **_fields_of(spec, SparkSettings),
        **_retry_fields(spec, collector),
        **roles,
        "writtenAs": "SparkApplication",
        "writtenIn": [
            path
            for role in ROLES
            for path in template_paths(role, getattr(spec, role).to_json(), templates[role])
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
        "deps": spec.deps.to_json(),
        "sparkConf": _merged_conf(spec, collector),
        "cleanupAfter": spec.time_to_live_seconds,
        "podTemplate": {"spec": {"nodeSelector": spec.node_selector}} if spec.node_selector else {},
        "operator": {
            **_fields_of(spec, OperatorFeatures),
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


def _fields_of(model: Model, base: type[Model]) -> Json:
    """Return, as JSON, those of a model's fields that its base class `base` declares."""
    aliases = {field.alias for field in base.model_fields.values()}
    return {key: value for key, value in model.to_json().items() if key in aliases}


def _warn_of_ignored_fields(spec: ManifestSpec, collector: FaultCollector) -> None:
    if spec.mode == "client":
        collector.warn(("spec", "mode"), "Berth runs the driver in a pod.", "Write `cluster`.")
    if spec.driver.pod_name:
        problem = "Berth names the driver anew for each attempt."
        fix = "Remove it, and find pods by the label `berth.dev/job-id`."
        collector.warn(("spec", "driver", "podName"), problem, fix)
    for name in {"failureRetries", "retryInterval"} & spec.to_json().keys():
        collector.warn(("spec", name), "The operator ignores this too.", "Use `restartPolicy`.")


def _warn_of_unmounted_volumes(
    spec: ManifestSpec, roles: dict[str, Json], collector: FaultCollector
) -> None:
    pods = (role["podTemplate"].get("spec", {}) for role in roles.values())
    used = {volume["name"] for pod in pods for volume in pod.get("volumes", ())}
    used |= {mount["name"] for role in ROLES for mount in on_demand_mounts(spec, role)}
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
    yield from on_demand_conf(spec)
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


def _role_fields(spec: ManifestSpec, name: RoleName, own: Json, collector: FaultCollector) -> Json:
    role: ManifestRole = getattr(spec, name)
    template = overlay(own, *_fields_as_templates(spec, role))
    _attach_volumes(template, spec, name, collector)
    if role.service_account:  # It overrides the template's, as it does in Spark.
        template.get("spec", {}).pop("serviceAccountName", None)
    return {
        **_fields_of(role, Sizes),
        **({"instances": spec.executor.instances} if name == "executor" else {}),
        "image": role.image,
        "serviceAccount": role.service_account,
        "podTemplate": template,
    }


def _read_template(role: ManifestRole, name: RoleName, collector: FaultCollector) -> Json:
    if role.template is None:
        return {}
    reader, faults_before = PodReader(collector, drops_unknown_fields=True), len(collector.faults)
    template: Json = reader.read(role.template, "PodTemplateSpec", ("spec", name, "template"))
    if len(collector.faults) > faults_before:
        return {}
    if containers := template.get("spec", {}).get("containers"):
        # If no container has one of Spark's names, Spark uses the first.
        _, container = next(spark_containers(template), (0, containers[0]))
        container["name"] = "spark"
    return template


def _fields_as_templates(spec: ManifestSpec, role: ManifestRole) -> Iterator[Json]:
    """Yield pod templates that together do what the webhook does for a role's fields."""
    given = role.to_json()
    if metadata := {key: given[key] for key in ("labels", "annotations") if key in given}:
        yield {"metadata": metadata}
    pod = {key: given[key] for key in _POD_FIELDS if given.get(key, "") != ""}
    for field, key in (("podSecurityContext", "securityContext"), ("sidecars", "containers")):
        if field in given:
            pod[key] = given[field]
    if pod:
        yield {"spec": pod}

    for name, value in role.env_vars.items():
        yield _in_spark_container(env=[{"name": name, "value": value}])
    for name, secret in role.env_secret_key_refs.items():
        source = {"secretKeyRef": secret.to_json()}
        yield _in_spark_container(env=[{"name": name, "valueFrom": source}])
    if container := {key: given[key] for key in _CONTAINER_FIELDS if key in given}:
        yield _in_spark_container(**container)

    for mounted in role.secrets:
        yield _mount_template(
            f"{mounted.name}-volume", mounted.path, secret={"secretName": mounted.name}
        )
        if credentials := _CREDENTIAL_FILES.get(mounted.secret_type):
            location = posixpath.join(mounted.path, credentials[1])
            yield _in_spark_container(env=[{"name": credentials[0], "value": location}])
    for each in role.config_maps:
        yield _mount_template(f"{each.name}-vol", each.path, configMap={"name": each.name})
    for tool, source_name in (("spark", spec.spark_config_map), ("hadoop", spec.hadoop_config_map)):
        if source_name:
            folder = f"/etc/{tool}/conf"
            yield _mount_template(
                f"{tool}-configmap-volume", folder, configMap={"name": source_name}
            )
            yield _in_spark_container(env=[{"name": f"{tool.upper()}_CONF_DIR", "value": folder}])


def _in_spark_container(**fields: Any) -> Json:
    return {"spec": {"containers": [{"name": "spark", **fields}]}}


def _mount_template(name: str, path: str, **source: Json) -> Json:
    """Return a template that mounts a volume in Spark's container, under a valid name."""
    if len(name) > 63 or "." in name:
        name = f"{name.replace('.', '-')[:50]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    template = _in_spark_container(volumeMounts=[{"name": name, "mountPath": path}])
    template["spec"]["volumes"] = [{"name": name, **source}]
    return template


def _attach_volumes(
    template: Json, spec: ManifestSpec, role: RoleName, collector: FaultCollector
) -> None:
    """Add to a role's template the volumes that it mounts, and drop mounts that have none.

    Other volumes are left out, since a claim may be usable on only one node.
    """
    pod = template.get("spec", {})
    declared = {volume["name"]: volume for volume in spec.volumes or ()}
    present = {volume["name"] for volume in pod.get("volumes", ())}
    for mount in on_demand_mounts(spec, role):  # Spark adds these, from its conf.
        present.add(mount["name"])
        _drop_mount(template, mount)
    for container in (*pod.get("containers", ()), *pod.get("initContainers", ())):
        for mount in container.get("volumeMounts", ()):
            if mount["name"] in declared and mount["name"] not in present:
                pod.setdefault("volumes", []).append(declared[mount["name"]])
                present.add(mount["name"])
    for index, mount in enumerate(getattr(spec, role).volume_mounts or ()):
        if mount["name"] not in present:
            problem = f"There is no volume `{mount['name']}`, so this mount is left out."
            collector.warn(("spec", role, "volumeMounts", index), problem, "Add it to `volumes`.")
            _drop_mount(template, mount)


def _drop_mount(template: Json, mount: Json) -> None:
    for _, container in spark_containers(template):
        container["volumeMounts"] = [m for m in container["volumeMounts"] if m != mount]
