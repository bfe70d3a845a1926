"""Why a pod's volumes rule a node out. Each cause holds its facts, and kube-scheduler's message."""

from dataclasses import dataclass, field
from typing import TypeAlias

from simulator.model.claims import PodClaim, Problem
from simulator.model.labels import Requirement
from simulator.model.pod import Pod
from simulator.model.pod_volumes import Disk


@dataclass(frozen=True)
class UnusableClaim:
    """The claim has a `problem`, which ends the scheduling cycle before any node is looked at."""

    claim: PodClaim

    @property
    def message(self) -> str:
        name = f'persistentvolumeclaim "{self.claim.name}"'
        volume = f'persistentvolume "{self.claim.claim and self.claim.claim.volume_name}"'
        match self.claim.problem:
            case Problem.MISSING | Problem.NEVER_CREATED:
                return f"{name} not found"
            case Problem.NOT_CREATED_YET:
                return f"waiting for ephemeral volume controller to create the {name}"
            case Problem.LOST:
                return f"{name} bound to non-existent {volume}"
            case Problem.DELETING:
                return f"{name} is being deleted"
            case Problem.VOLUME_MISSING:
                return f"{volume} not found"
        return "pod has unbound immediate PersistentVolumeClaims"


@dataclass(frozen=True)
class DiskInUse:
    """A pod on the node has the same inline disk, and one of the two writes to it."""

    disk: Disk
    message = "node(s) had no available disk"


@dataclass(frozen=True)
class ClaimInUse:
    """Another pod has the claim, whose access mode is ReadWriteOncePod."""

    claim: PodClaim
    holder: Pod = field(compare=False)
    message = (
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
        "already in-use by another pod"
    )


@dataclass(frozen=True)
class TooManyVolumes:
    """The driver can attach no more volumes to the node."""

    driver: str
    claims: tuple[PodClaim, ...]  # Those of the pod that the driver attaches.
    message = "node(s) exceed max volume count"


@dataclass(frozen=True)
class VolumeElsewhere:
    """The node fails the node affinity of the claim's volume."""

    claim: PodClaim
    message = "node(s) didn't match PersistentVolume's node affinity"


@dataclass(frozen=True)
class NoVolumeToBind:
    """No free volume suits both the claim and the node, and none can be provisioned there."""

    claim: PodClaim
    message = "node(s) didn't find available persistent volumes to bind"


@dataclass(frozen=True)
class NotEnoughStorage:
    """The class's driver reports too little capacity for the node."""

    claim: PodClaim
    message = "node(s) did not have enough free storage"


@dataclass(frozen=True)
class OtherVolumeZone:
    """The node is not in the zone or the region that labels the claim's volume."""

    claim: PodClaim
    requirement: Requirement
    message = "node(s) had no available volume zone"


@dataclass(frozen=True)
class AttachedElsewhere:
    """A pod on another node has the claim, whose volume attaches to one node at a time.

    kube-scheduler lets this pass, and the pod then hangs with a Multi-Attach error.
    """

    claim: PodClaim
    holder: Pod = field(compare=False)
    message = "node(s) could not attach a ReadWriteOnce volume that is in use on another node"


@dataclass(frozen=True)
class ClaimNameTaken:
    """Each pod of the role creates the claim under one name, and another has done so."""

    claim: PodClaim
    message = "node(s) unavailable as another pod has created a claim of the same name"


VolumeCause: TypeAlias = (
    UnusableClaim
    | DiskInUse
    | ClaimInUse
    | TooManyVolumes
    | VolumeElsewhere
    | NoVolumeToBind
    | NotEnoughStorage
    | OtherVolumeZone
    | AttachedElsewhere
    | ClaimNameTaken
)
