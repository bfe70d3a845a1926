"""The volumes of a pod that bear on where it can run: claims, and disks that are named inline."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

from simulator.model.storage_objects import ClaimSpec, VolumeId, attached_as
from simulator.model.types import Json

_PLANNED = "berth.dev/planned-claims"
# The field that tells one disk from another, for each kind that two pods on a node can't share.
_DISK_FIELDS = {
    "awsElasticBlockStore": "volumeID",
    "gcePersistentDisk": "pdName",
    "iscsi": "iqn",
    "rbd": "image",
}
_SOURCES = frozenset({"persistentVolumeClaim", "ephemeral", "azureDisk", "cinder", *_DISK_FIELDS})

UseKey: TypeAlias = tuple[str, str, str]  # A claim's or a disk's kind, scope and name.


class PlannedClaim(NamedTuple):
    """A claim that a job creates as it runs, so that no snapshot holds it."""

    spec: ClaimSpec | None
    """None if the job leaves out the settings in `lacks`, and so does not create it after all."""
    is_per_pod: bool
    is_created_by_each_pod: bool = False
    """With one name for all pods, only the first succeeds."""
    lacks: tuple[str, ...] = ()
    made_beforehand_as: str | None = None
    """The name of the first pod's claim, if someone else could have created that."""


class ClaimMount(NamedTuple):
    """A volume that a claim backs."""

    volume: str
    claim: str
    is_ephemeral: bool = False
    planned: PlannedClaim | None = None

    @property
    def is_per_pod(self) -> bool:
        """Whether each pod that a candidate stands for gets a claim of its own."""
        return self.planned is not None and self.planned.is_per_pod

    @property
    def is_created_by_each_pod(self) -> bool:
        return self.planned is not None and self.planned.is_created_by_each_pod


class Disk(NamedTuple):
    """A disk that a pod names inline."""

    kind: str
    name: str
    is_shareable: bool
    pool: str = ""  # This and `monitors` are only for RBD.
    monitors: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, kind: str, source: Json) -> Self:
        name = str(source.get(_DISK_FIELDS[kind]))
        is_shareable = bool(source.get("readOnly")) and kind != "awsElasticBlockStore"
        if kind != "rbd":
            return cls(kind, name, is_shareable)
        monitors = frozenset(source.get("monitors") or ())
        return cls(kind, name, is_shareable, source.get("pool") or "rbd", monitors)

    @property
    def key(self) -> UseKey:
        return self.kind, self.pool, self.name

    def clashes_with(self, other: "Disk") -> bool:
        same_cluster = not self.monitors or bool(self.monitors & other.monitors)
        is_shared = self.is_shareable and other.is_shareable
        return self.key == other.key and same_cluster and not is_shared


@dataclass(frozen=True, slots=True)
class PodVolumes:
    """A pod's claims and inline disks.

    They are kept out of `Footprint` and `Constraints`, so that pods which differ only in the names
    of their claims still share those.
    """

    namespace: str
    claims: tuple[ClaimMount, ...]
    disks: tuple[Disk, ...]
    attached: tuple[VolumeId, ...]  # The inline disks that count towards a node's attach limit.
    is_planned: bool
    """Whether the pod is one of a job that has yet to create it. See `planned`."""
    keys: tuple[UseKey, ...] = field(init=False, compare=False)
    """The claims and disks that other pods may use too."""
    usage: tuple[tuple[str, float], ...] = field(init=False, compare=False)
    """What it adds to its node's totals."""

    def __post_init__(self) -> None:
        keys = [claim_key(self.namespace, it.claim) for it in self.claims if not it.is_per_pod]
        keys += [disk.key for disk in self.disks]
        specs = [it.planned.spec for it in self.claims if it.planned and it.is_per_pod]
        usage = [(new_claim_count(it.class_name), 1.0) for it in specs if it]
        object.__setattr__(self, "keys", tuple(dict.fromkeys(keys)))
        object.__setattr__(self, "usage", tuple(usage))


def claim_key(namespace: str, name: str) -> UseKey:
    return "claim", namespace, name


def new_claim_count(class_name: str | None) -> str:
    """Name the total of simulated pods' own claims of a class. None is the default class."""
    return "new default claims" if class_name is None else f"new claims of {class_name}"


def planned(pod: Json, claims: Mapping[str, PlannedClaim] | None = None) -> Json:
    """Mark a pod as one that a job has yet to create, with the claims that it brings, by volume.

    The question is then whether the pod will run, and not what kube-scheduler would say now: its
    ephemeral volumes count as new claims, and it keeps off nodes where a volume can't attach.
    """
    return {_PLANNED: claims or {}, **pod}


def volumes_of(pod: Json) -> PodVolumes | None:
    """Return a pod's volumes, or None if none of them bears on placement."""
    volumes = pod["spec"].get("volumes") or ()
    for volume in volumes:
        if not _SOURCES.isdisjoint(volume):
            break
    else:
        return None
    metadata, new_claims = pod.get("metadata") or {}, pod.get(_PLANNED)
    return PodVolumes(
        metadata.get("namespace") or "default",
        tuple(_claims(metadata.get("name") or "pod", volumes, new_claims)),
        tuple(Disk.parse(kind, it[kind]) for it in volumes for kind in _DISK_FIELDS if kind in it),
        tuple(filter(None, map(attached_as, volumes))),
        is_planned=new_claims is not None,
    )


def _claims(
    pod: str, volumes: Iterable[Json], new_claims: Mapping[str, PlannedClaim] | None
) -> Iterator[ClaimMount]:
    for volume in volumes:
        name = volume.get("name") or ""
        if source := volume.get("persistentVolumeClaim"):
            new = new_claims.get(name) if new_claims else None
            yield ClaimMount(name, str(source.get("claimName") or ""), planned=new)
        elif (source := volume.get("ephemeral")) is None:
            continue
        elif new_claims is None:
            yield ClaimMount(name, f"{pod}-{name}", is_ephemeral=True)
        else:
            spec = ClaimSpec.parse(source.get("volumeClaimTemplate") or {})
            yield ClaimMount(name, "", True, PlannedClaim(spec, is_per_pod=True))
