"""Finds what the API server would refuse in a merged pod, with Spark's own volumes and ports."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from orchestrator.errors import Fault, FieldPath
from orchestrator.plan import conf_volumes
from orchestrator.plan.layers import Layer, spark_version
from orchestrator.plan.spark_ports import declared_ports
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from simulator.quantity import parse_quantity

_OF_FILES = {"configMap", "secret"}
_KEEP_ONE = "Change or remove one of the two."
_CONF_DIR_FIX = (
    "Mount it at another path, and name its files in `sparkConf` or `javaOptions`. "
    "A ConfigMap of Spark's conf files goes in `sparkConfigMap`."
)


class _Item(NamedTuple):
    """A volume's name, a mount's path or a port, with who adds it and where."""

    value: object
    owner: str
    path: FieldPath | None = None  # None if Spark adds it unasked.


class PodClashes:
    """The faults of one role's merged template."""

    def __init__(
        self, template: Json, role: RoleName, conf: Mapping[str, str], layers: Sequence[Layer]
    ) -> None:
        self._pod, self._role, self._conf = template["spec"], role, conf
        self._job = layers[-1].settings
        self._version = spark_version(layers)
        self._spark = self._pod["containers"][0]
        self._containers = [*self._pod["containers"], *self._pod.get("initContainers", ())]

    def faults(self) -> Iterator[Fault]:
        yield from self._volume_faults()
        yield from self._conf_file_faults()
        yield from self._port_faults()
        for container in self._containers:
            if container is not self._spark and not container.get("image"):
                fix = "Give it one. If it stands for Spark's own container, name it `spark`."
                yield Fault(
                    self._at(container), f"The container `{container['name']}` has no image.", fix
                )
            yield from self._resource_faults(container)
        regular = {container["name"] for container in self._pod["containers"][1:]}
        for container in self._pod.get("initContainers", ()):
            if (name := container["name"]) in (*regular, f"spark-kubernetes-{self._role}"):
                yield Fault(self._at(container), f"Two containers are named `{name}`.", _KEEP_ONE)
        has_own_dns = self._pod.get("dnsPolicy") == "None"
        if has_own_dns and not self._pod.get("dnsConfig", {}).get("nameservers"):
            fix = "Add `dnsConfig.nameservers`, or remove the policy."
            yield Fault(self._find("dnsPolicy"), "`dnsPolicy: None` needs a name server.", fix)
        if self._pod.get("hostPID") and self._pod.get("shareProcessNamespace"):
            problem = "A pod can't have both `hostPID` and `shareProcessNamespace`."
            yield Fault(self._find("shareProcessNamespace"), problem, "Keep one of the two.")

    def _volume_faults(self) -> Iterator[Fault]:
        volumes = [
            _Item(it["name"], "the pod", self._find("volumes", it))
            for it in self._pod.get("volumes", ())
        ]
        mounts = [
            _Item(it["mountPath"], f"`{it['name']}`", self._at(self._spark, "volumeMounts", it))
            for it in self._spark.get("volumeMounts", ())
        ]
        for name, mount_path, key in self._added_volumes():
            in_conf = ("sparkConf", key) if key else None
            volumes.append(_Item(name, "Spark's conf" if key else "Spark itself", in_conf))
            if mount_path:
                mounts.append(_Item(mount_path, f"Spark's `{name}`", in_conf))
        for first, second, path in _clashes(volumes):
            problem = f"Both {first.owner} and {second.owner} have a volume `{first.value}`."
            yield Fault(path, problem, "Rename or remove one of the two.")
        for first, second, path in _clashes(mounts):
            problem = f"Both {first.owner} and {second.owner} are mounted at {first.value}."
            is_conf_dir = first.value == conf_volumes.CONF_DIR
            yield Fault(path, problem, _CONF_DIR_FIX if is_conf_dir else _KEEP_ONE)
        names = {volume.value for volume in volumes}
        for container in self._containers:
            for mount in container.get("volumeMounts", ()):
                at, owner = self._at(container, "volumeMounts", mount), container["name"]
                if mount["name"] not in names:
                    problem = (
                        f"The container `{owner}` mounts `{mount['name']}`, which is no volume."
                    )
                    yield Fault(at, problem, "Add it to `volumes`, or correct the name.")
                is_privileged = container.get("securityContext", {}).get("privileged")
                if mount.get("mountPropagation") == "Bidirectional" and not is_privileged:
                    problem = "Only a privileged container may mount `Bidirectional`."
                    yield Fault(at, problem, "Use `HostToContainer`.")

    def _conf_file_faults(self) -> Iterator[Fault]:
        """Yield the mounts of one file inside a ConfigMap of Spark's, which no runtime can make."""
        of_files = {it["name"] for it in self._pod.get("volumes", ()) if it.keys() & _OF_FILES}
        for mount in self._spark.get("volumeMounts", ()):
            if not (mount.get("subPath") and mount["name"] in of_files):
                continue
            sparks = [path for _, path, _ in conf_volumes.sparks_own(self._role, self._conf)]
            if (folder := posixpath.dirname(mount["mountPath"])) in sparks:
                problem = f"Spark mounts a ConfigMap at {folder}, so no file can be put in it."
                yield Fault(self._at(self._spark, "volumeMounts", mount), problem, _CONF_DIR_FIX)

    def _added_volumes(self) -> Iterator[tuple[str, str, str | None]]:
        """Yield the name, the path and any conf key of each volume that Spark adds."""
        role, conf = self._role, self._conf
        mounts = list(self._spark.get("volumeMounts", ()))
        for volume, mount in conf_volumes.volumes_in_conf(role, conf):
            mounts.append(mount)
            yield volume["name"], mount["mountPath"], conf_volumes.key_of(volume, role)
        key = "spark.local.dir" if "spark.local.dir" in conf else None
        for volume, mount in conf_volumes.local_dirs(mounts, conf, "")[1]:
            yield volume["name"], mount["mountPath"], key
        yield from conf_volumes.sparks_own(role, conf)

    def _port_faults(self) -> Iterator[Fault]:
        sparks = declared_ports(self._role, self._conf, self._version)
        names = [
            _Item(port["name"], "the container", self._at(self._spark, "ports", port))
            for port in self._spark.get("ports", ())
            if port.get("name")
        ]
        for port, _, path in _clashes([*names, *(_Item(name, "Spark") for name in sparks)]):
            problem = f"Spark's container already has a port named `{port.value}`."
            yield Fault(path, problem, "Remove this one, or rename it.")
        on_host, has_host_network = [], self._pod.get("hostNetwork")
        for container in self._pod["containers"]:
            for port in container.get("ports", ()):
                at, inner = self._at(container, "ports", port), port["containerPort"]
                number = port.get("hostPort") or (inner if has_host_network else None)
                if has_host_network and number != inner:
                    problem = "With `hostNetwork`, `hostPort` must equal `containerPort`."
                    yield Fault(at, problem, "Remove `hostPort`.")
                elif number:
                    address = (number, port.get("protocol") or "TCP", port.get("hostIP", ""))
                    on_host.append(_Item(address, f"`{container['name']}`", at))
        if has_host_network:
            on_host += (_Item((it, "TCP", ""), "Spark") for it in set(sparks.values()))
        for first, second, path in _clashes(on_host):
            problem = f"Both {first.owner} and {second.owner} take the same port of the node."
            yield Fault(path, problem, _KEEP_ONE)

    def _resource_faults(self, container: Json) -> Iterator[Fault]:
        resources, name = container.get("resources", {}), container["name"]
        limits, at = resources.get("limits", {}), self._at(container, "resources")
        for resource, request in resources.get("requests", {}).items():
            if container is self._spark and resource in ("cpu", "memory"):
                continue  # Spark overwrites these.
            asks = f"The container `{name}` requests"
            if resource not in limits:
                if "/" in resource:
                    fix = "Put the amount under `limits`."
                    yield Fault(at, f"{asks} {resource} with no limit.", fix)
            elif (excess := parse_quantity(request) - parse_quantity(limits[resource])) > 0:
                problem = f"{asks} {request} of {resource}, above its limit of {limits[resource]}."
                yield Fault(at, problem, "Raise the limit, or lower the request.")
            elif excess and "/" in resource:
                yield Fault(at, f"{asks} less {resource} than its limit.", "Make the two equal.")
        for resource, limit in limits.items():
            if "/" in resource and parse_quantity(limit) % 1:
                problem = f"The container `{name}` asks for part of a {resource}."
                yield Fault(at, problem, "Use a whole number.")

    def _at(self, container: Json, *steps: str | Json) -> FieldPath:
        is_init = not any(container is each for each in self._pod["containers"])
        return self._find("initContainers" if is_init else "containers", container, *steps)

    def _find(self, *steps: str | Json) -> FieldPath:
        """Return the path in the job of a part of the merged pod, or else the role's template."""
        for at, scope in (((self._role,), self._job.role(self._role)), ((), self._job)):
            if path := _path_of(scope.pod_template.get("spec", {}), steps):
                return (*at, "podTemplate", "spec", *path)
        return self._role, "podTemplate"


def _path_of(spec: Json, steps: Sequence[str | Json]) -> FieldPath | None:
    """Follow keys and list items through a pod's spec. Containers go by name."""

    def is_same(item: Json, wanted: Json) -> bool:
        if path[-1] not in ("containers", "initContainers"):
            return item == wanted
        return item["name"] == wanted["name"] or {item["name"], wanted["name"]} <= SPARK_CONTAINERS

    path: list[str | int] = []
    value: Any = spec
    for step in steps:
        if isinstance(step, str):
            key: str | int | None = step if step in value else None
        else:
            key = next((at for at, item in enumerate(value) if is_same(item, step)), None)
        if key is None:
            return None
        path.append(key)
        value = value[key]
    return tuple(path)


def _clashes(items: Sequence[_Item]) -> Iterator[tuple[_Item, _Item, FieldPath]]:
    """Yield each two items with the same value, and the path at which to report them."""
    first_by_value: dict[object, _Item] = {}
    for item in items:
        if (first := first_by_value.setdefault(item.value, item)) is not item:
            yield first, item, item.path or first.path or ()
