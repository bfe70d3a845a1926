"""The API server's and the kubelet's rules for the parts of a pod, beyond `pod_rules`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec import placeholders
from orchestrator.spec.checks import names
from orchestrator.spec.fields import Json
from orchestrator.spec.parsers import values
from orchestrator.spec.pod_types import field_types
from orchestrator.spec.validation import FaultCollector, InvalidValue

Check = Callable[[Any], object]
Rule = Callable[[Json], Iterator[Fault]]

_MOST_ANNOTATION_BYTES = 256 * 1024
_VARIABLE_SOURCES = (
    *("metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName"),
    *("spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP"),
    "status.podIPs",
)
_variable_source = values.matching(
    rf"{'|'.join(map(re.escape, _VARIABLE_SOURCES))}|spec\.host"
    r"|metadata\.(?:labels|annotations)\['.+'\]",
    "a field that a variable can have",
    f"Use `metadata.labels['KEY']`, `metadata.annotations['KEY']`, {', '.join(_VARIABLE_SOURCES)}.",
)
_resource_name = values.matching(
    "cpu|memory|ephemeral-storage|hugepages-.+|.+/.+",
    "a resource",
    "Use cpu, memory, ephemeral-storage, or a name with a prefix, such as `nvidia.com/gpu`.",
)
_mode, _id = values.whole_number(0, 0o777), values.whole_number(0)
_profile_type = names.exactly("Localhost", "RuntimeDefault", "Unconfined")


def check_pod_part(value: Any, kind: str, path: FieldPath, collector: FaultCollector) -> None:
    """Record the faults in a value that `PodReader` has read as the type named `kind`."""
    if kind.startswith("["):
        for index, item in enumerate(value):
            check_pod_part(item, kind[1:-1], (*path, index), collector)
    elif fields := field_types().get(kind):
        for name, item in value.items():
            check_pod_part(item, fields[name].rstrip("!"), (*path, name), collector)
            if check := _FIELD_CHECKS.get(kind, {}).get(name):
                with collector.at(*path, name):
                    check(item)
        for rule in _RULES.get(kind, ()):
            collector.record(path, rule(value))


def _each(check: Check) -> Check:
    """Return a check of each item of a list, or of each key of a mapping."""

    def check_all(items: list[Any] | Json) -> None:
        collector = FaultCollector()
        for index, item in enumerate(items):
            with collector.at(item if isinstance(items, dict) else index):
                check(item)
        collector.raise_if_invalid()

    return check_all


def _rendered(text: str) -> None:
    if fault := placeholders.unrendered(text, placeholders.BRACES):
        raise InvalidValue(fault)


def _annotations_fit(annotations: Mapping[str, str]) -> None:
    if sum(len(f"{k}{v}".encode()) for k, v in annotations.items()) > _MOST_ANNOTATION_BYTES:
        raise InvalidValue.of("A pod's annotations may hold 256 KiB.", "Use a ConfigMap.")


def _one_of(*fields: str, may_lack: bool = False) -> Rule:
    def rule(value: Json) -> Iterator[Fault]:
        given = [name for name in value if name in fields and value[name] != ""]
        if len(given) > 1:
            problem = f"This has both `{given[0]}` and `{given[1]}`."
            yield Fault((given[1],), problem, "Keep one of the two.")
        elif not given and not may_lack:
            yield Fault((), "This is incomplete.", f"Add one of: {', '.join(fields)}.")

    return rule


def _needs(field: str) -> Rule:
    def rule(value: Json) -> Iterator[Fault]:
        if field not in value:
            yield Fault((field,), "This field is required.", f"Add `{field}`.")

    return rule


def _names_an_object(field: str) -> Rule:
    """Return the rule of a volume's source, which if optional may name what can't exist."""

    def rule(value: Json) -> Iterator[Fault]:
        collector, name = FaultCollector(), value.get(field)
        with collector.at(field):
            if name is not None:
                (names.not_empty if value.get("optional") else names.object_name)(name)
        yield from (*collector.faults, *_needs(field)(value))

    return rule


def _one_source(volume: Json) -> Iterator[Fault]:
    return _one_of(*(field_types()["Volume"].keys() - {"name"}), may_lack=True)(volume)


def _variable_field(source: Json) -> Iterator[Fault]:
    collector = FaultCollector()
    with collector.at("fieldRef", "fieldPath"):
        if "fieldRef" in source:
            _variable_source(source["fieldRef"]["fieldPath"])
    yield from collector.faults


def _unique(part: str, field: str, what: str) -> Rule:
    def rule(container: Json) -> Iterator[Fault]:
        seen = set()
        for index, item in enumerate(container.get(part, ())):
            if (value := item.get(field)) and value in seen:
                problem = f"Two {what} `{value}`, which the API server refuses."
                yield Fault((part, index, field), problem, "Change or remove one of the two.")
            seen.add(value)

    return rule


def _privileged_may_escalate(context: Json) -> Iterator[Fault]:
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        problem = "A privileged container can't be kept from escalating."
        yield Fault(("allowPrivilegeEscalation",), problem, "Remove this, or `privileged`.")


def _profile_suits_type(profile: Json) -> Iterator[Fault]:
    if (profile["type"] == "Localhost") != ("localhostProfile" in profile):
        problem = "`localhostProfile` goes with `type: Localhost`, and with no other."
        yield Fault((), problem, "Give both, or neither.")


def _init_containers_have_no_hooks(pod: Json) -> Iterator[Fault]:
    for index, container in enumerate(pod.get("initContainers", ())):
        for name in ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe"):
            if name in container and container.get("restartPolicy") != "Always":
                fix = "Remove it, or make the container a sidecar with `restartPolicy: Always`."
                yield Fault(("initContainers", index, name), "An init container has none.", fix)


def _claim_is_complete(template: Json) -> Iterator[Fault]:
    claim = template["spec"]
    has_size = "storage" in claim.get("resources", {}).get("requests", {})
    if not (claim.get("accessModes") and has_size):
        fix = "Give `accessModes` and `resources.requests.storage`."
        yield Fault(("spec",), "A claim needs an access mode and a size.", fix)


def _at_most_three_servers(dns: Json) -> Iterator[Fault]:
    if len(dns.get("nameservers", ())) > 3:
        yield Fault(("nameservers",), "A pod may have three name servers.", "Remove the others.")


_KEY_SELECTOR: Mapping[str, Check] = {"name": names.object_name, "key": names.data_key}
_USER: Mapping[str, Check] = {"runAsUser": _id, "runAsGroup": _id}
_ACCESS_MODES = ("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany")

# By type and field, a check of the field's value.
_FIELD_CHECKS: Mapping[str, Mapping[str, Check]] = {
    "AppArmorProfile": {"type": _profile_type},
    "ConfigMapEnvSource": {"name": names.object_name},
    "ConfigMapKeySelector": _KEY_SELECTOR,
    "ConfigMapVolumeSource": {"defaultMode": _mode},
    "Container": {"image": _rendered},
    "ContainerPort": {"name": values.or_empty(names.port_name)},
    "EmptyDirVolumeSource": {"medium": names.medium},
    "HostAlias": {"ip": names.ip_address, "hostnames": _each(names.object_name)},
    "HostPathVolumeSource": {"path": names.host_path, "type": names.host_path_type},
    "KeyToPath": {"key": names.data_key, "path": names.relative_path, "mode": _mode},
    "LabelSelectorRequirement": {"values": _each(values.label_value)},
    "NFSVolumeSource": {"path": names.absolute_path, "server": names.not_empty},
    "NodeSelectorRequirement": {"values": _each(_rendered)},
    "ObjectMeta": {"annotations": _annotations_fit},
    "PersistentVolumeClaimSpec": {
        "accessModes": _each(names.exactly(*_ACCESS_MODES)),
        "storageClassName": values.or_empty(names.object_name),
    },
    "PersistentVolumeClaimVolumeSource": {"claimName": names.claim_name},
    "PodAffinityTerm": {"topologyKey": values.label_key},
    "PodDNSConfig": {"nameservers": _each(names.ip_address)},
    "PodSecurityContext": {
        **_USER,
        "fsGroup": _id,
        "fsGroupChangePolicy": names.exactly("OnRootMismatch", "Always"),
        "supplementalGroups": _each(_id),
    },
    "PodSpec": {
        "activeDeadlineSeconds": values.whole_number(1),
        "preemptionPolicy": names.exactly("PreemptLowerPriority", "Never"),
        "priorityClassName": values.or_empty(names.object_name),
        "runtimeClassName": names.object_name,
        "schedulerName": _rendered,
        "subdomain": values.or_empty(values.dns_label),
    },
    "ProjectedVolumeSource": {"defaultMode": _mode},
    "ResourceRequirements": {"limits": _each(_resource_name), "requests": _each(_resource_name)},
    "SeccompProfile": {"type": _profile_type},
    "SecretEnvSource": {"name": names.object_name},
    "SecretKeySelector": _KEY_SELECTOR,
    "SecretVolumeSource": {"defaultMode": _mode},
    "SecurityContext": _USER,
    "TopologySpreadConstraint": {"topologyKey": names.not_empty},
    "VolumeMount": {
        "mountPath": lambda path: _rendered(names.not_empty(path)),
        "mountPropagation": names.exactly("None", "HostToContainer", "Bidirectional"),
        "subPath": values.or_empty(names.relative_path),
        "subPathExpr": values.or_empty(names.relative_path),
    },
}

# By type, the rules across its fields.
_RULES: Mapping[str, tuple[Rule, ...]] = {
    "AppArmorProfile": (_profile_suits_type,),
    "ConfigMapEnvSource": (_needs("name"),),
    "ConfigMapKeySelector": (_needs("name"),),
    "ConfigMapProjection": (_names_an_object("name"),),
    "ConfigMapVolumeSource": (_names_an_object("name"),),
    "Container": (
        _unique("ports", "name", "ports are named"),
        _unique("volumeMounts", "mountPath", "volumes are mounted at"),
    ),
    "EnvFromSource": (_one_of("configMapRef", "secretRef"),),
    "EnvVarSource": (
        _one_of("secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"),
        _variable_field,
    ),
    "EphemeralVolumeSource": (_needs("volumeClaimTemplate"),),
    "LifecycleHandler": (_one_of("exec", "httpGet", "sleep", "tcpSocket"),),
    "PersistentVolumeClaimTemplate": (_claim_is_complete,),
    "PodDNSConfig": (_at_most_three_servers,),
    "PodSpec": (_init_containers_have_no_hooks,),
    "Probe": (_one_of("exec", "httpGet", "tcpSocket", "grpc"),),
    "SeccompProfile": (_profile_suits_type,),
    "SecretEnvSource": (_needs("name"),),
    "SecretKeySelector": (_needs("name"),),
    "SecretProjection": (_names_an_object("name"),),
    "SecretVolumeSource": (_names_an_object("secretName"),),
    "SecurityContext": (_privileged_may_escalate,),
    "Volume": (_one_source,),
    "VolumeMount": (_one_of("subPath", "subPathExpr", may_lack=True),),
}
