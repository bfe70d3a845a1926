"""Describes how a volume keeps a pod off nodes, with a reason code and a remedy for each cause."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, assert_never

from orchestrator.check.claims import SHARING_REMEDY, name_claim, name_class
from orchestrator.check.formatting import format_names
from orchestrator.check.placed_job import PlacedJob
from orchestrator.errors import Reason
from orchestrator.plan.simulation import gang_of
from simulator import Obstacle, Rejection
from simulator import volume_causes as causes
from simulator.gang.claims import claims_at_risk
from simulator.model.claims import PodClaim
from simulator.model.labels import HOSTNAME
from simulator.model.pod import Pod
from simulator.model.storage_objects import READ_WRITE_ONCE, Terms

CODE_BY_VOLUME_CAUSE: Mapping[type, str] = {
    causes.UnusableClaim: "claim_unusable",
    causes.DiskInUse: "volume_in_use",
    causes.ClaimInUse: "volume_in_use",
    causes.AttachedElsewhere: "volume_in_use",
    causes.ClaimNameTaken: "claim_name_collides",
    causes.TooManyVolumes: "volume_attach_limit",
    causes.VolumeElsewhere: "volume_elsewhere",
    causes.OtherVolumeZone: "volume_elsewhere",
    causes.NoVolumeToBind: "no_volume_available",
    causes.NotEnoughStorage: "no_volume_available",
}
_ELSEWHERE = (causes.VolumeElsewhere, causes.OtherVolumeZone)


class VolumeWords(NamedTuple):
    problem: str  # A clause in a list of what is wrong with some nodes.
    remedy: str | None  # None if the claim gets a reason of its own, from `check.claims`.


def describe_volume_cause(cause: causes.VolumeCause) -> VolumeWords:
    match cause:
        case causes.UnusableClaim(claim) | causes.ClaimInUse(claim) | causes.ClaimNameTaken(claim):
            return VolumeWords(f"can't have {name_claim(claim)}", None)
        case causes.DiskInUse(disk):
            return VolumeWords(
                f"another pod there has the {disk.kind} disk {disk.name}",
                f"Give each pod a disk of its own, or mount {disk.name} only in the driver.",
            )
        case causes.AttachedElsewhere(claim, holder):
            return _attached_elsewhere(claim, holder)
        case causes.TooManyVolumes(driver, claims):
            names = format_names([name_claim(it) for it in claims]) or "the pod's disks"
            return VolumeWords(
                f"{driver} can attach no more volumes there, such as {names}",
                "Use fewer and larger executors or fewer volumes for each, or add nodes.",
            )
        case causes.VolumeElsewhere(claim):
            return _elsewhere(claim, _places(claim.volume and claim.volume.affinity))
        case causes.OtherVolumeZone(claim, requirement):
            return _elsewhere(claim, str(requirement))
        case causes.NoVolumeToBind(claim):
            return _no_volume(claim)
        case causes.NotEnoughStorage(claim):
            sized = name_claim(claim, with_size=True)
            return VolumeWords(
                f"{name_class(claim)} has too little capacity there for {sized}",
                f"Make {name_claim(claim)} smaller, add capacity, or use another storage class.",
            )
    assert_never(cause)


def volume_remedies(obstacles: tuple[Obstacle, ...]) -> list[str]:
    """Return a remedy for each volume that rules out nodes which the job aims at."""
    remedies = (
        describe_volume_cause(cause).remedy
        for obstacle in obstacles
        for rejection in _only_for_volumes(obstacle) or obstacle.rejections[:1]
        for cause in _volume_causes(rejection)
        if rejection.is_aimed_at
    )
    return list(dict.fromkeys(filter(None, remedies)))


def volume_warnings(placed: PlacedJob) -> Iterator[Reason]:
    """Warn of each ReadWriteOnce claim whose pods kube-scheduler may put on several nodes."""
    gang = gang_of(placed.plan, placed.pods)
    pods, grows = gang.pods(placed.cluster), bool(placed.placement.new_nodes)
    for claim in claims_at_risk(placed.cluster.state, pods, gang.executors, grows=grows):
        yield Reason(
            "volume_may_span_nodes",
            f"Several pods share {name_claim(claim)}, which is ReadWriteOnce. kube-scheduler does "
            "not know that they must share a node, and one that it puts on another hangs with a "
            "Multi-Attach error.",
            f"Keep them together with a required pod affinity over {HOSTNAME}, {SHARING_REMEDY}.",
        )


def _only_for_volumes(obstacle: Obstacle) -> tuple[Rejection, ...]:
    return tuple(
        rejection
        for rejection in obstacle.rejections
        if all(isinstance(cause, causes.VolumeCause) for cause in rejection.causes)
    )


def _volume_causes(rejection: Rejection) -> list[causes.VolumeCause]:
    """Return the causes about volumes. A volume's zone says nothing once it is tied to a node."""
    found = [it for it in rejection.causes if isinstance(it, causes.VolumeCause)]
    attached = {it.claim.name for it in found if isinstance(it, causes.AttachedElsewhere)}
    return [it for it in found if not (isinstance(it, _ELSEWHERE) and it.claim.name in attached)]


def _attached_elsewhere(claim: PodClaim, holder: Pod) -> VolumeWords:
    modes = " and ".join(sorted(claim.access_modes)) or READ_WRITE_ONCE
    problem = f"{name_claim(claim)} is {modes}, and its volume serves only {holder.node}"
    if holder.is_simulated:
        return VolumeWords(
            f"{problem}, which can take no more such pods",
            f"Mount {name_claim(claim)} only in the driver, {SHARING_REMEDY}.",
        )
    return VolumeWords(
        f"{problem}, for the pod {holder.namespace}/{holder.name}",
        f"Let the pod join {holder.name} on {holder.node}, {SHARING_REMEDY}.",
    )


def _elsewhere(claim: PodClaim, place: str) -> VolumeWords:
    return VolumeWords(
        f"{name_claim(claim)} has its volume at {place}",
        f"Let the pod run on a node with {place}, or use a claim other than {claim.name}.",
    )


def _no_volume(claim: PodClaim) -> VolumeWords:
    name, storage_class = name_claim(claim, with_size=True), claim.storage_class
    if node := claim.claim and claim.claim.selected_node:
        return VolumeWords(
            f"{name} is being provisioned for {node}",
            f"If {name_claim(claim)} stays Pending, look at its events.",
        )
    if storage_class and storage_class.driver:
        place = _places(storage_class.topologies)
        return VolumeWords(
            f"{name_class(claim)} can make {name} only at {place}",
            f"Let the pod run on a node with {place}, or use another storage class.",
        )
    return VolumeWords(
        f"no free volume of {name_class(claim)} there suits {name}",
        f"Add PersistentVolumes that suit {name}, or use a storage class that provisions them.",
    )


def _places(terms: Terms | None) -> str:
    return " or ".join(map(str, terms or ())) or "no node"
