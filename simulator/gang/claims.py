"""What a job's claims allow wherever its pods land, and what the cluster does not show of them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from simulator import framework
from simulator.gang.assignment import Pods, Role
from simulator.model.claims import PodClaim, claims_of
from simulator.model.labels import HOSTNAME
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.storage import CLAIM
from simulator.model.volume_topology import reached
from simulator.plugins import shared_claims, volume_binding, volume_restrictions
from simulator.plugins.inter_pod_affinity import required_affinity


class ClaimLimit(NamedTuple):
    """A claim that lets only so many pods of a role run, however many nodes there are."""

    role: Role
    claim: PodClaim
    pods: int
    holder: Pod | None = None  # The pod that has it, if that is not one of the job's.


def claim_limits(state: ClusterState, pods: Pods) -> Iterator[ClaimLimit]:
    """Yield each claim that is unusable, or that only one pod can have."""
    of_driver = {it.name for it in claims_of(state, pods.driver) if not it.mount.is_per_pod}
    for role, pod in pods.by_role().items():
        for claim in claims_of(state, pod):
            if claim.problem:
                yield ClaimLimit(role, claim, 0)
            elif volume_restrictions.is_exclusive(claim) or claim.mount.is_created_by_each_pod:
                if holders := volume_restrictions.holders(state, pod, claim):
                    yield ClaimLimit(role, claim, 0, holders[0])
                elif role == "executor":
                    yield ClaimLimit(role, claim, 0 if claim.name in of_driver else 1)


def claims_allow(state: ClusterState, pods: Pods, executors: int) -> bool:
    """Whether the claims would let the driver and the executors run, given the right nodes."""
    needed = {"driver": 1, "executor": executors}
    return all(it.pods >= needed[it.role] for it in claim_limits(state, pods))


def claims_at_risk(
    state: ClusterState, pods: Pods, executors: int, *, grows: bool
) -> list[PodClaim]:
    """Return the single-node claims whose pods kube-scheduler is free to keep apart.

    `grows` says that pools add nodes for the job.
    """
    sharers: Counter[str] = Counter()
    at_risk: dict[str, PodClaim] = {}
    for pod, count in zip(pods, (1, executors), strict=True):
        keeps_close = any(it.topology_key == HOSTNAME for it in required_affinity(pod))
        for claim in shared_claims.single_node_claims(state, pod) if count else ():
            sharers[claim.name] += count
            is_shared = sharers[claim.name] > 1 or volume_restrictions.holders(state, pod, claim)
            nodes = reached(state.nodes, claim.volume and claim.volume.affinity)
            has_choice = grows or (nodes & ~framework.unsuitable_nodes(state, pod)).sum() > 1
            may_hang = shared_claims.attaches_to_one_node(state, claim) and not keeps_close
            if is_shared and has_choice and may_hang:
                at_risk[claim.name] = claim
    return list(at_risk.values())


def is_tied_to_existing_nodes(state: ClusterState, pod: Candidate) -> bool:
    """Whether a volume keeps the pod off any node that an autoscaler could add."""
    return any(
        volume_restrictions.holders(state, pod, claim)
        for claim in shared_claims.single_node_claims(state, pod)
    ) or any(
        all(any(it[:2] == (HOSTNAME, "In") for it in term.requirements) for term in terms)
        for terms in volume_binding.node_requirements(state, pod)
    )


def claim_caveats(state: ClusterState, pods: Pods) -> Iterator[str]:
    """Yield a note for each volume that the cluster shows too little of, and what would tell."""
    for role, pod in pods.by_role().items():
        for claim in claims_of(state, pod):
            subject = f"the {role}'s volume {claim.mount.volume}"
            for kind in volume_binding.unseen_kinds(state, pod, claim):
                doubt = (
                    f"needs the claim {claim.name}, which may be missing, or tied to a zone or node"
                    if kind == CLAIM
                    else "may not be available on every node"
                )
                yield f"{subject} {doubt}; {_what_would_tell(state, kind)}"
            if claim == PodClaim(claim.mount):
                yield f"{subject} needs a claim for each executor, whose places are not checked"


def _what_would_tell(state: ClusterState, kind: str) -> str:
    if why := state.listing.unseen.get(kind):
        return f"Berth must be able to list each {kind} to tell ({why})"
    for (unreadable, key), fault in state.storage.unreadable.items():
        if unreadable == kind:
            return f"the {kind} {'/'.join(filter(None, key))} can't be read, as {fault}"
    return f"add each {kind} to the snapshot, as `berth snapshot` does"
