"""Reads those of a SparkApplication's scratch volumes that must reach Spark as conf.

The operator passes on every volume named `spark-local-dir-*` so. A pod template gives the same pod,
unless Spark is to fill in a claim's name, or the manifest's conf says more about the volume.
"""

from collections.abc import Iterator

from orchestrator.errors import FieldPath
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.parsers import values
from orchestrator.spec.read.manifest import ManifestSpec
from orchestrator.spec.spark_conf import EXECUTOR_ID, K8S, LOCAL_DIR_PREFIX, ON_DEMAND

_KINDS = ("emptyDir", "hostPath", "nfs", "persistentVolumeClaim")
_KEY_BY_MOUNT_FIELD = {
    "mountPath": "path",
    **{field: field for field in ("readOnly", "subPath", "subPathExpr")},
}


def mounts_in_conf(spec: ManifestSpec, role: RoleName) -> list[Json]:
    """Return the role's mounts that become conf."""
    return [mount for mount, _, _ in _in_conf(spec, role)]


def local_dir_conf(spec: ManifestSpec) -> Iterator[tuple[str, str, FieldPath]]:
    """Yield the conf key, value and path of each field that describes such a volume."""
    for role in ROLES:
        for mount, stem, source in _in_conf(spec, role):
            for option, value in source.items():
                if value:
                    yield f"{stem}options.{option}", values.text(value), ("volumes",)
            for field, key in _KEY_BY_MOUNT_FIELD.items():
                if value := mount.get(field):
                    yield f"{stem}mount.{key}", values.text(value), (role, "volumeMounts")


def _in_conf(spec: ManifestSpec, role: RoleName) -> Iterator[tuple[Json, str, Json]]:
    """Yield each such mount, with the start of its conf keys and its volume's source."""
    named = (it for it in spec.volumes or () if it["name"].startswith(LOCAL_DIR_PREFIX))
    volumes = {volume["name"]: volume for volume in named}
    for mount in getattr(spec, role).volume_mounts or ():
        volume = volumes.get(mount["name"], {})
        for kind in filter(volume.__contains__, _KINDS):
            stem = f"{K8S}.{role}.volumes.{kind}.{mount['name']}."
            claim = volume[kind].get("claimName", "")
            is_in_conf = any(key.startswith(stem) for key in spec.spark_conf)
            if is_in_conf or ON_DEMAND in claim or EXECUTOR_ID in claim:
                yield mount, stem, volume[kind]
