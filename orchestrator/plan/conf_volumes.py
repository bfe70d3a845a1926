"""The volumes that Spark adds to a pod because of its conf."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.spark_conf import K8S, LOCAL_DIR_PREFIX

Mounted = tuple[Json, Json]  # A volume and its mount.


def volumes_in_conf(role: RoleName, conf: Mapping[str, str]) -> Iterator[Mounted]:
    for name, path in with_prefix(conf, f"{K8S}.{role}.secrets.").items():
        volume = {"name": f"{name}-volume", "secret": {"secretName": name}}
        yield volume, {"name": volume["name"], "mountPath": path}
    prefix = f"{K8S}.{role}.volumes."
    for stem in dict.fromkeys(tuple(key.split(".")[:2]) for key in with_prefix(conf, prefix)):
        if len(stem) == 2:
            yield _volume(*stem, with_prefix(conf, f"{prefix}{stem[0]}.{stem[1]}."))


def local_dirs(
    mounts: list[Json], conf: Mapping[str, str], default: str
) -> tuple[list[str], list[Mounted]]:
    """Return Spark's scratch folders, and the volumes that it adds if no mount is named as one."""
    if given := [
        mount["mountPath"] for mount in mounts if mount["name"].startswith(LOCAL_DIR_PREFIX)
    ]:
        return given, []
    paths = conf.get("spark.local.dir", default).split(",")
    in_memory = conf.get(f"{K8S}.local.dirs.tmpfs", "").lower() == "true"
    return paths, [
        (
            {
                "name": f"{LOCAL_DIR_PREFIX}{n}",
                "emptyDir": {"medium": "Memory"} if in_memory else {},
            },
            {"name": f"{LOCAL_DIR_PREFIX}{n}", "mountPath": path},
        )
        for n, path in enumerate(paths, start=1)
    ]


def with_prefix(conf: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {key[len(prefix) :]: value for key, value in conf.items() if key.startswith(prefix)}


def _volume(kind: str, name: str, settings: Mapping[str, str]) -> Mounted:
    source: Json = with_prefix(settings, "options.")
    mount: Json = {"name": name, "mountPath": settings.get("mount.path", "")}
    mount |= {k: v for k in ("subPath", "subPathExpr") if (v := settings.get(f"mount.{k}"))}
    if settings.get("mount.readOnly", "").lower() == "true":
        mount["readOnly"] = True
    if kind == "persistentVolumeClaim":  # Its other options describe a claim made on demand.
        source = {"claimName": source.get("claimName", "")}
    source.pop("readOnly", None)  # Spark reads only the mount's.
    return {"name": name, kind: source}, mount
