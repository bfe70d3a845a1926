"""Parses claims, volumes, storage classes and CSI objects into what placement depends on."""

from collections.abc import Iterable
from typing import NamedTuple, Self, TypeAlias

from simulator.model.labels import Requirement, Selector
from simulator.model.types import Json, Labels
from simulator.quantity import to_bytes

READ_WRITE_ONCE, READ_WRITE_ONCE_POD = "ReadWriteOnce", "ReadWriteOncePod"

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_DEFAULT_CLASS_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
# In-tree volumes that a CSI driver now serves: the driver, and the field that names the disk.
_MIGRATED_SOURCES = {
    "awsElasticBlockStore": ("ebs.csi.aws.com", "volumeID"),
    "gcePersistentDisk": ("pd.csi.storage.gke.io", "pdName"),
    "azureDisk": ("disk.csi.azure.com", "diskName"),
    "cinder": ("cinder.csi.openstack.org", "volumeID"),
}
_MIGRATED_PROVISIONERS = {
    "kubernetes.io/aws-ebs": "ebs.csi.aws.com",
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
}
# Volumes that are mounted without being attached, so that no access mode keeps them to one node.
_UNATTACHED_SOURCES = ("nfs", "hostPath", "local", "cephfs", "glusterfs", "azureFile")

Terms: TypeAlias = tuple[Selector, ...]
"""A node must match one of them."""


class VolumeId(NamedTuple):
    """A volume as a CSI driver knows it."""

    driver: str
    handle: str


class ClaimSpec(NamedTuple):
    """What a claim asks of its volume."""

    class_name: str | None  # None asks for the default class, and "" for none.
    size: int  # In bytes.
    access_modes: frozenset[str]
    volume_mode: str = "Filesystem"
    attributes_class: str = ""
    selector: Selector = Selector()

    @classmethod
    def parse(cls, claim: Json) -> Self:
        """Read a claim, or the template of one."""
        spec = claim.get("spec") or {}
        requests = (spec.get("resources") or {}).get("requests") or {}
        class_name = _annotations(claim).get(_CLASS_ANNOTATION, spec.get("storageClassName"))
        return cls(
            None if class_name is None else str(class_name),
            to_bytes(requests.get("storage") or 0),
            frozenset(spec.get("accessModes") or ()),
            str(spec.get("volumeMode") or "Filesystem"),
            str(spec.get("volumeAttributesClassName") or ""),
            Selector.parse(spec.get("selector") or {}),
        )


class Claim(NamedTuple):
    """A PersistentVolumeClaim."""

    spec: ClaimSpec
    uid: str | None
    volume_name: str | None
    phase: str | None
    is_bind_completed: bool
    selected_node: str | None
    is_deleting: bool
    is_owned_by_pod: bool  # As on-demand and ephemeral claims are, which end with their job.

    @classmethod
    def parse(cls, claim: Json) -> Self:
        metadata, annotations = claim["metadata"], _annotations(claim)
        return cls(
            ClaimSpec.parse(claim),
            _text(metadata.get("uid")),
            _text(claim["spec"].get("volumeName")),
            _text((claim.get("status") or {}).get("phase")),
            "pv.kubernetes.io/bind-completed" in annotations,
            _text(annotations.get("volume.kubernetes.io/selected-node")),
            metadata.get("deletionTimestamp") is not None,
            any(it.get("kind") == "Pod" for it in metadata.get("ownerReferences") or ()),
        )


class Volume(NamedTuple):
    """A PersistentVolume."""

    name: str
    labels: tuple[tuple[str, str], ...]
    class_name: str
    size: int
    access_modes: frozenset[str]
    volume_mode: str
    attributes_class: str
    affinity: Terms | None
    id: VolumeId | None
    needs_attaching: bool
    claim: tuple[str, str] | None  # The namespace and the name that its `claimRef` gives.
    claim_uid: str | None
    phase: str | None
    is_deleting: bool
    is_retained: bool

    @classmethod
    def parse(cls, volume: Json) -> Self:
        metadata, spec = volume["metadata"], volume["spec"]
        claim, csi = spec.get("claimRef") or {}, spec.get("csi")
        required = (spec.get("nodeAffinity") or {}).get("required")
        handle = str(csi.get("volumeHandle") or metadata["name"]) if csi else ""
        return cls(
            metadata["name"],
            tuple((key, str(value)) for key, value in (metadata.get("labels") or {}).items()),
            str(_annotations(volume).get(_CLASS_ANNOTATION, spec.get("storageClassName")) or ""),
            to_bytes((spec.get("capacity") or {}).get("storage") or 0),
            frozenset(spec.get("accessModes") or ()),
            str(spec.get("volumeMode") or "Filesystem"),
            str(spec.get("volumeAttributesClassName") or ""),
            None if required is None else _affinity_terms(required),
            VolumeId(str(csi["driver"]), handle) if csi else attached_as(spec),
            not any(source in spec for source in _UNATTACHED_SOURCES),
            (str(claim.get("namespace") or "default"), str(claim["name"])) if claim else None,
            _text(claim.get("uid")),
            _text((volume.get("status") or {}).get("phase")),
            metadata.get("deletionTimestamp") is not None,
            spec.get("persistentVolumeReclaimPolicy") not in ("Delete", "Recycle"),
        )

    def can_hold(self, claim: ClaimSpec) -> bool:
        """Whether it could be the claim's volume, if it were reserved for the claim."""
        modes = self.volume_mode, self.attributes_class
        agrees = modes == (claim.volume_mode, claim.attributes_class)
        return agrees and self.size >= claim.size and not self.is_deleting

    def suits(self, claim: ClaimSpec) -> bool:
        """Whether a claim of its class could choose it, if it were free."""
        is_usable = self.can_hold(claim) and claim.access_modes <= self.access_modes
        return is_usable and claim.selector.matches(dict(self.labels))


class StorageClass(NamedTuple):
    name: str
    driver: str | None  # None if it can't provision volumes.
    waits_for_pod: bool
    topologies: Terms | None
    is_default: bool
    created: str

    @classmethod
    def parse(cls, obj: Json) -> Self:
        provisioner, annotations = str(obj["provisioner"]), _annotations(obj)
        driver = _MIGRATED_PROVISIONERS.get(provisioner, provisioner)
        terms = [it.get("matchLabelExpressions") for it in obj.get("allowedTopologies") or ()]
        selectors = ([{**each, "operator": "In"} for each in term] for term in terms if term)
        return cls(
            obj["metadata"]["name"],
            None if driver in ("", _NO_PROVISIONER) else driver,
            obj.get("volumeBindingMode") == "WaitForFirstConsumer",
            tuple(map(_selector, selectors)) if terms else None,
            any(annotations.get(key) == "true" for key in _DEFAULT_CLASS_ANNOTATIONS),
            str(obj["metadata"].get("creationTimestamp") or ""),
        )


class Driver(NamedTuple):
    """A CSIDriver. The defaults are those of a driver that has no such object."""

    needs_attaching: bool = True
    reports_capacity: bool = False

    @classmethod
    def parse(cls, obj: Json) -> Self:
        spec = obj.get("spec") or {}
        return cls(spec.get("attachRequired") is not False, bool(spec.get("storageCapacity")))


class Capacity(NamedTuple):
    """A CSIStorageCapacity: the largest volume of a class that can be made for some nodes."""

    class_name: str
    nodes: Selector
    size: int

    @classmethod
    def parse(cls, obj: Json) -> Self:
        size = obj.get("maximumVolumeSize")
        size = obj.get("capacity") if size is None else size
        nodes = Selector.parse(obj.get("nodeTopology"))
        return cls(str(obj["storageClassName"]), nodes, to_bytes(size or 0))


class Attachment(NamedTuple):
    """A VolumeAttachment."""

    node: str
    driver: str
    volume_name: str | None

    @classmethod
    def parse(cls, obj: Json) -> Self:
        spec = obj["spec"]
        volume = _text(spec["source"].get("persistentVolumeName"))
        return cls(str(spec["nodeName"]), str(spec["attacher"]), volume)


def parse_attach_limits(csi_node: Json) -> dict[str, int]:
    """Return the most volumes that each driver can attach to a CSINode's node."""
    drivers = (csi_node.get("spec") or {}).get("drivers") or ()
    counts = {it["name"]: (it.get("allocatable") or {}).get("count") for it in drivers}
    return {driver: int(count) for driver, count in counts.items() if count is not None}


def attached_as(sources: Json) -> VolumeId | None:
    """Return the CSI volume that stands for an in-tree disk of a volume or a pod, if any."""
    for kind, (driver, name) in _MIGRATED_SOURCES.items():
        if source := sources.get(kind):
            return VolumeId(driver, str(source.get(name)))
    return None


def _affinity_terms(required: Json) -> Terms:
    """Return the terms of a volume's node affinity. The scheduler ignores their `matchFields`."""
    terms = required.get("nodeSelectorTerms") or ()
    return tuple(
        _selector(term.get("matchExpressions") or [])
        for term in terms
        if term.get("matchExpressions") or term.get("matchFields")
    )


def _selector(expressions: Iterable[Json]) -> Selector:
    return Selector(tuple(Requirement.parse({**it, "key": str(it["key"])}) for it in expressions))


def _annotations(obj: Json) -> Labels:
    return (obj.get("metadata") or {}).get("annotations") or {}


def _text(value: object) -> str | None:
    return str(value) if value else None
