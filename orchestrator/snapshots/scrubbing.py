"""Cuts live objects down to what placement depends on, so that a snapshot is safe to share."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from orchestrator.spec.fields import Json
from orchestrator.spec.merging import copy_json

# A field maps to the fields to keep inside it, or to None if it is kept whole.
_Fields: TypeAlias = Mapping[str, "_Fields | None"]


def _whole(*names: str) -> dict[str, None]:
    return dict.fromkeys(names)


_METADATA: _Fields = {
    **_whole("name", "namespace", "labels", "deletionTimestamp"),
    "annotations": _whole("kubernetes.io/config.mirror"),
    "ownerReferences": _whole("kind"),
}
_CONTAINER: _Fields = {
    **_whole("name", "restartPolicy"),
    "resources": _whole("requests", "limits"),
    "ports": _whole("containerPort", "hostPort", "hostIP", "protocol"),
}
_CONTAINER_STATUS: _Fields = {
    **_whole("name", "allocatedResources"),
    "resources": _whole("requests"),
}
_FIELDS_BY_KIND: Mapping[str, _Fields] = {
    "Node": {
        "spec": _whole("taints", "unschedulable"),
        "status": {**_whole("allocatable", "images"), "conditions": _whole("type", "status")},
    },
    "Pod": {
        "spec": {
            **_whole("nodeName", "hostNetwork", "tolerations", "overhead", "resources"),
            **_whole("priority", "priorityClassName", "activeDeadlineSeconds"),
            "affinity": _whole("podAffinity", "podAntiAffinity"),
            "containers": _CONTAINER,
            "initContainers": _CONTAINER,
        },
        "status": {
            "phase": None,
            "conditions": _whole("type", "reason"),
            "containerStatuses": _CONTAINER_STATUS,
            "initContainerStatuses": _CONTAINER_STATUS,
        },
    },
    "ResourceQuota": {
        "spec": _whole("hard", "scopes", "scopeSelector"),
        "status": _whole("hard", "used"),
    },
    "LimitRange": {"spec": _whole("limits")},
    "PriorityClass": _whole("value", "globalDefault", "preemptionPolicy"),
}


def scrub(obj: Json) -> Json:
    """Return a copy of a Kubernetes object with only the fields that placement depends on.

    Environment variables, commands and most annotations, which may hold secrets, are left out.
    The object must state its `kind`.
    """
    fields = {**_whole("apiVersion", "kind"), "metadata": _METADATA}
    kept: Json = _pick(obj, {**fields, **_FIELDS_BY_KIND.get(obj["kind"], {})})
    return kept


def _pick(value: Any, fields: _Fields | None) -> Any:
    if fields is None:
        return copy_json(value)
    if isinstance(value, list):
        return [_pick(item, fields) for item in value]
    present = (name for name in fields if value.get(name) is not None)
    picked = {name: _pick(value[name], fields[name]) for name in present}
    return {name: item for name, item in picked.items() if item != {}}
