"""What AWS's node classes say of a node's size and zone."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from simulator.model.node import parse_allocatable
from simulator.model.types import Json
from simulator.quantity import to_bytes

AWS = "karpenter.k8s.aws"
AUTO_MODE = "eks.amazonaws.com"

DEFAULT_DISK = 20 * 2**30
_WINDOWS_DISK = 50 * 2**30
_AUTO_MODE_DISK = 80 * 2**30
_SIGNALS = {"memory.available": "memory", "nodefs.available": "ephemeral-storage"}


class Threshold(NamedTuple):
    """What the kubelet keeps free of a resource, by evicting pods."""

    resource: str
    amount: int
    percent: float

    @classmethod
    def parse(cls, resource: str, value: str) -> Self:
        if not value.endswith("%"):
            return cls(resource, to_bytes(value), 0)
        return cls(resource, 0, float(value[:-1]) % 100)  # 100% turns the threshold off.


class Kubelet(NamedTuple):
    """The kubelet's settings that bear on what is allocatable, in the scheduler's units."""

    max_pods: int | None = None
    pods_per_core: int = 0
    kube_reserved: tuple[tuple[str, int], ...] = ()
    system_reserved: tuple[tuple[str, int], ...] = ()
    thresholds: tuple[Threshold, ...] = ()

    @classmethod
    def parse(cls, kubelet: Json) -> Self:
        hard = kubelet.get("evictionHard") or {}
        return cls(
            None if kubelet.get("maxPods") is None else int(kubelet["maxPods"]),
            int(kubelet.get("podsPerCore") or 0),
            tuple(parse_allocatable(kubelet.get("kubeReserved") or {}).items()),
            tuple(parse_allocatable(kubelet.get("systemReserved") or {}).items()),
            tuple(Threshold.parse(_SIGNALS[it], str(hard[it])) for it in _SIGNALS if it in hard),
        )


@dataclass(frozen=True)
class NodeClass:
    """An EC2NodeClass, or the NodeClass of EKS Auto Mode. The defaults stand for an unseen one."""

    group: str
    ami_family: str = ""  # In lower case.
    kubelet: Kubelet = field(default_factory=Kubelet)
    disk: int | None = None  # Bytes.
    uses_instance_store: bool = False
    zones: tuple[tuple[str, str], ...] = ()  # Each with its id, which may be empty.

    @classmethod
    def parse(cls, group: str, node_class: Json) -> Self:
        spec, status = node_class.get("spec") or {}, node_class.get("status") or {}
        ids = {str(it["zone"]): str(it.get("zoneID") or "") for it in status.get("subnets") or ()}
        zones = tuple(sorted(ids.items()))
        if group == AUTO_MODE:
            size = (spec.get("ephemeralStorage") or {}).get("size", _AUTO_MODE_DISK)
            return cls(group, disk=to_bytes(size), uses_instance_store=True, zones=zones)
        aliases = (it["alias"] for it in spec.get("amiSelectorTerms") or () if "alias" in it)
        family = (spec.get("amiFamily") or next(aliases, "custom")).partition("@")[0].lower()
        return cls(
            group,
            family,
            Kubelet.parse(spec.get("kubelet") or {}),
            _disk(family, spec.get("blockDeviceMappings") or []),
            spec.get("instanceStorePolicy") == "RAID0",
            zones,
        )

    @property
    def is_windows(self) -> bool:
        return self.ami_family.startswith("windows")

    @property
    def is_bottlerocket(self) -> bool:
        return self.ami_family == "bottlerocket" or self.group == AUTO_MODE


def _disk(family: str, mappings: list[Json]) -> int:
    """Return the size of the volume that holds ephemeral storage."""
    device, default = "/dev/xvdb" if family == "bottlerocket" else "/dev/xvda", DEFAULT_DISK
    if family.startswith("windows"):
        device, default = "/dev/sda1", _WINDOWS_DISK
    roots = [it for it in mappings if it.get("rootVolume")]
    named = [it for it in mappings if it.get("deviceName") == device]
    for mapping in roots + (mappings[-1:] if family == "custom" else named):
        if size := (mapping.get("ebs") or {}).get("volumeSize"):
            return to_bytes(size)
    return default
