"""The volumes that Spark adds to a pod because of its conf."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from orchestrator.errors import Fault
from orchestrator.plan.sizing import release
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.parsers import values
from orchestrator.spec.spark_conf import K8S, LOCAL_DIR_PREFIX
from orchestrator.spec.validation import FaultCollector, InvalidValue

Mounted = tuple[Json, Json]  # A volume and its mount.
CONF_DIR = "/opt/spark/conf"
TEMPLATE_DIR = "/opt/spark/pod-template"

_REQUIRED_OPTIONS = {
    "emptyDir": (),
    "hostPath": ("options.path",),
    "nfs": ("options.path", "options.server"),
    "persistentVolumeClaim": ("options.claimName",),
}


def volumes_in_conf(role: RoleName, conf: Mapping[str, str]) -> Iterator[Mounted]:
    for name, path in with_prefix(conf, f"{K8S}.{role}.secrets.").items():
        volume = {"name": f"{name}-volume", "secret": {"secretName": name}}
        yield volume, {"name": volume["name"], "mountPath": path}
    for kind, name, prefix in _declared(role, conf):
        yield _volume(kind, name, with_prefix(conf, prefix))


def _declared(role: RoleName, conf: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yield the type and the name of each volume, and the start of its keys."""
    prefix = f"{K8S}.{role}.volumes."
    for stem in dict.fromkeys(tuple(key.split(".")[:2]) for key in with_prefix(conf, prefix)):
        if len(stem) == 2:
            yield stem[0], stem[1], f"{prefix}{stem[0]}.{stem[1]}."


def key_of(volume: Json, role: RoleName) -> str:
    """Return the key that gives the mount path of one of `volumes_in_conf`."""
    if secret := volume.get("secret", {}).get("secretName"):
        return f"{K8S}.{role}.secrets.{secret}"
    return f"{K8S}.{role}.volumes.{list(volume)[-1]}.{volume['name']}.mount.path"


def sparks_own(role: RoleName, conf: Mapping[str, str]) -> Iterator[tuple[str, str, str | None]]:
    """Yield the name, the path and any conf key of each volume for Spark's own files."""
    if role == "driver":
        yield "spark-conf-volume-driver", CONF_DIR, None
        yield "pod-template-volume", TEMPLATE_DIR, None
        if (key := f"{K8S}.hadoop.configMapName") in conf:
            yield "hadoop-properties", "/opt/hadoop/conf", key
        if (key := f"{K8S}.kerberos.krb5.configMapName") in conf:
            yield "krb5-file", "/etc/krb5.conf", key
    elif conf.get(f"{K8S}.executor.disableConfigMap", "").lower() != "true":
        yield "spark-conf-volume-exec", CONF_DIR, None


def volume_faults(role: RoleName, conf: Mapping[str, str], version: str) -> Iterator[Fault]:
    """Yield what a volume's keys lack or can't have together. Layers may each give some."""
    collector = FaultCollector()
    for kind, name, prefix in _declared(role, conf):
        settings = with_prefix(conf, prefix)
        first = next(key for key in conf if f"{key}.".startswith(prefix))
        for option in ("mount.path", *_REQUIRED_OPTIONS.get(kind, ())):
            if option not in settings:
                problem = f"Spark needs `{option}` for the volume `{name}`."
                collector.refuse(("sparkConf", first), problem, f"Add `{prefix}{option}`.")
        is_spark_4 = release(version) >= (4, 0)
        if is_spark_4 and {"mount.subPath", "mount.subPathExpr"} <= settings.keys():
            problem = "Spark refuses this together with `mount.subPath`."
            path = ("sparkConf", f"{prefix}mount.subPathExpr")
            collector.refuse(path, problem, "Keep one of the two.")
        if size := settings.get("options.sizeLimit"):
            with collector.at("sparkConf", f"{prefix}options.sizeLimit"):
                if is_spark_4 and size.isdecimal() and float(size) < 1024:
                    raise InvalidValue.of(
                        "Spark refuses a size below 1Ki.", "Add a unit, as in 10Gi."
                    )
                if "options.storageClass" in settings:  # Only then is a claim made of it.
                    values.quantity(size)
    yield from collector.faults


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
