"""Builds a role's pod template from a SparkApplication, as the operator and its webhook would."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Iterator

from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import overlay
from orchestrator.spec.parsers.pod import PodReader
from orchestrator.spec.pod_settings import in_spark_container, spark_containers
from orchestrator.spec.read.local_dir_volumes import mounts_in_conf
from orchestrator.spec.read.manifest import Manifest, ManifestRole, ManifestSpec
from orchestrator.spec.read.manifest_precedence import drop_overridden
from orchestrator.spec.spark_conf import with_ids
from orchestrator.spec.validation import FaultCollector

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_HADOOP_CONF = "/etc/hadoop/conf"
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


def pod_template(
    spec: ManifestSpec, name: RoleName, given: Json, own: Json, collector: FaultCollector
) -> Json:
    """Return the role's `own` template with its `given` fields applied."""
    parts = [own, *_fields_as_templates(spec, name, given)]
    template = overlay(*parts)
    # In the operator's pod all the variables are one list, whose order decides their references.
    sparks = [spark for part in parts for _, spark in spark_containers(part)]
    env = [variable for spark in sparks for variable in spark.get("env", ())]
    for _, spark in spark_containers(template) if env else ():
        spark |= overlay({"env": env})
    _attach_volumes(template, spec, name, collector)
    return template


def own_template(manifest: Manifest, name: RoleName, collector: FaultCollector) -> Json:
    """Return what counts of a role's `template`, with Spark's container named `spark`."""
    role: ManifestRole = getattr(manifest.spec, name)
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
    drop_overridden(template, manifest, name, collector)
    return template


def applied_fields(given: Json, own: Json) -> Json:
    """Return a role's fields, without the containers that its `own` template has already."""
    fields = dict(given)
    for field, key in (("sidecars", "containers"), ("initContainers", "initContainers")):
        if field in fields:
            present = set(map(_identity, own.get("spec", {}).get(key, ())))
            fields[field] = [it for it in fields[field] if _identity(it) not in present]
    return fields


def _identity(container: Json) -> tuple[str, str | None]:
    return container["name"], container.get("image")


def _fields_as_templates(spec: ManifestSpec, name: RoleName, given: Json) -> Iterator[Json]:
    """Yield pod templates that together do what the webhook does for a role's fields."""
    role: ManifestRole = getattr(spec, name)
    if given.get("sidecars"):  # The webhook puts them after Spark's container, and Spark before.
        yield {"metadata": {"annotations": {_DEFAULT_CONTAINER: f"spark-kubernetes-{name}"}}}
    for kind in ("labels", "annotations"):  # Those with an id to fill in go by the conf.
        if plain := {k: v for k, v in given.get(kind, {}).items() if with_ids(v, None) == v}:
            yield {"metadata": {kind: plain}}
    # An empty or false field leaves the template's value as it is.
    pod = {key: given[key] for key in _POD_FIELDS if not _is_off(given.get(key, ""))}
    if role.host_network:
        pod["dnsPolicy"] = "ClusterFirstWithHostNet"
    for field, key in (("podSecurityContext", "securityContext"), ("sidecars", "containers")):
        if field in given:
            pod[key] = given[field]
    if pod:
        yield {"spec": pod}

    for key, value in role.env_vars.items():
        yield in_spark_container(env=[{"name": key, "value": value}])
    for key, secret in role.env_secret_key_refs.items():
        source = {"secretKeyRef": secret.to_json()}
        yield in_spark_container(env=[{"name": key, "valueFrom": source}])
    for mounted in role.secrets:
        yield _mount_template(
            f"{mounted.name}-volume", mounted.path, secret={"secretName": mounted.name}
        )
        if credentials := _CREDENTIAL_FILES.get(mounted.secret_type):
            location = posixpath.join(mounted.path, credentials[1])
            yield in_spark_container(env=[{"name": credentials[0], "value": location}])
    if container := {key: given[key] for key in _CONTAINER_FIELDS if key in given}:
        yield in_spark_container(**container)

    for each in role.config_maps:
        yield _mount_template(f"{each.name}-vol", each.path, configMap={"name": each.name})
    if hadoop := spec.hadoop_config_map:
        yield _mount_template("hadoop-configmap-volume", _HADOOP_CONF, configMap={"name": hadoop})
        yield in_spark_container(env=[{"name": "HADOOP_CONF_DIR", "value": _HADOOP_CONF}])


def _is_off(value: object) -> bool:
    return value == "" or value is False


def _mount_template(name: str, path: str, **source: Json) -> Json:
    """Return a template that mounts a volume in Spark's container, under a valid name."""
    if len(name) > 63 or "." in name:
        name = f"{name.replace('.', '-')[:50]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    mount: Json = {"name": name, "mountPath": path}
    mount |= {"readOnly": True} if "configMap" in source else {}
    template = in_spark_container(volumeMounts=[mount])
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
    for mount in mounts_in_conf(spec, role):  # Spark adds these, from its conf.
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
