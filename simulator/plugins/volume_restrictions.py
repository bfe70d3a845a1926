"""VolumeRestrictions: claims must exist, and some claims and disks can't be shared."""

from simulator.model.claims import PodClaim, Problem, claims_of
from simulator.model.pod import Candidate, Pod
from simulator.model.pod_volumes import claim_key
from simulator.model.state import ClusterState
from simulator.model.storage_objects import READ_WRITE_ONCE_POD
from simulator.plugins.base import Exclusions
from simulator.volume_causes import ClaimInUse, DiskInUse, UnusableClaim


def has_unusable_claim(state: ClusterState, pod: Candidate) -> bool:
    return any(claim.problem for claim in claims_of(state, pod))


def unusable_claims(state: ClusterState, pod: Candidate, *problems: Problem) -> Exclusions:
    """Rule out every node for each claim that has one of the problems."""
    for claim in claims_of(state, pod):
        if claim.problem in problems:
            yield UnusableClaim(claim), state.nodes.all_nodes()


def pre_filter(state: ClusterState, pod: Candidate) -> Exclusions:
    return unusable_claims(state, pod, Problem.MISSING, Problem.NEVER_CREATED)


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return bool(pod.volumes and pod.volumes.disks) or any(map(is_exclusive, claims_of(state, pod)))


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for disk in pod.volumes.disks if pod.volumes else ():
        clashing = (
            str(user.node)
            for user in state.pods_using(disk.key)
            if user.volumes and any(map(disk.clashes_with, user.volumes.disks))
        )
        yield DiskInUse(disk), state.nodes.named(clashing)
    for claim in filter(is_exclusive, claims_of(state, pod)):
        for holder in holders(state, pod, claim)[:1]:
            yield ClaimInUse(claim, holder), state.nodes.all_nodes()


def holders(state: ClusterState, pod: Candidate, claim: PodClaim) -> list[Pod]:
    """Return the pods that have the claim, on nodes that exist."""
    users = state.pods_using(claim_key(pod.namespace, claim.name))
    return [user for user in users if user.node in state.nodes.rows]


def is_exclusive(claim: PodClaim) -> bool:
    mount = claim.mount
    is_shared = not (mount.is_ephemeral or mount.is_per_pod or mount.is_created_by_each_pod)
    return is_shared and READ_WRITE_ONCE_POD in claim.access_modes
