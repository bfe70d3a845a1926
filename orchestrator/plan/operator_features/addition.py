"""The form in which each of the operator's features says what it adds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.spec.fields import Json, RoleName


@dataclass(frozen=True)
class Addition:
    """Pieces of the roles' pod templates, conf keys, and the objects that those need."""

    templates: Mapping[RoleName, Json] = field(default_factory=dict)
    conf: Mapping[str, str] = field(default_factory=dict)
    objects: Sequence[Json] = ()


def in_role_container(role: RoleName, **fields: object) -> Json:
    """Return a template that sets fields of Spark's container, by the name that a plan gives it."""
    return {"spec": {"containers": [{"name": f"spark-kubernetes-{role}", **fields}]}}


def mounting_config_map(role: RoleName, name: str, volume: str, folder: str) -> Json:
    """Return a template that mounts a ConfigMap in Spark's container, read-only."""
    mount = {"name": volume, "mountPath": folder, "readOnly": True}
    template = in_role_container(role, volumeMounts=[mount])
    template["spec"]["volumes"] = [{"name": volume, "configMap": {"name": name}}]
    return template
