"""Reads a SparkApplication's on-demand claims, which Spark makes only from its conf.

The operator passes the volumes that are named as scratch space to Spark as conf. Left in a pod
template, a placeholder in a claim's name would never be replaced.
"""

from collections.abc import Iterator

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.read.manifest import ManifestSpec
from orchestrator.spec.spark_conf import EXECUTOR_ID, K8S, LOCAL_DIR_PREFIX, ON_DEMAND

_KEY_BY_MOUNT_FIELD = {"mountPath": "path", "subPath": "subPath", "subPathExpr": "subPathExpr"}


def on_demand_mounts(spec: ManifestSpec, role: RoleName) -> list[Json]:
    """Return the role's mounts of on-demand claims."""
    names = _claim_names(spec, role)
    return [it for it in getattr(spec, role).volume_mounts or () if it["name"] in names]


def on_demand_conf(spec: ManifestSpec) -> Iterator[tuple[str, str, FieldPath]]:
    """Yield the conf key, value and path of each field that describes an on-demand claim."""
    for role in ROLES:
        for mount in on_demand_mounts(spec, role):
            stem = _stem(role, mount["name"])
            yield f"{stem}.options.claimName", _claim_names(spec, role)[mount["name"]], ("volumes",)
            for field, key in _KEY_BY_MOUNT_FIELD.items():
                if value := mount.get(field):
                    yield f"{stem}.mount.{key}", value, (role, "volumeMounts")


def _claim_names(spec: ManifestSpec, role: RoleName) -> dict[str, str]:
    names = {
        volume["name"]: (volume.get("persistentVolumeClaim") or {}).get("claimName") or ""
        for volume in spec.volumes or ()
        if volume["name"].startswith(LOCAL_DIR_PREFIX)
    }
    return {
        volume: name
        for volume, name in names.items()
        if ON_DEMAND in name
        or EXECUTOR_ID in name
        or (name and f"{_stem(role, volume)}.options.storageClass" in spec.spark_conf)
    }


def _stem(role: RoleName, volume: str) -> str:
    return f"{K8S}.{role}.volumes.persistentVolumeClaim.{volume}"
