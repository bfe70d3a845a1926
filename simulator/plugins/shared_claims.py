"""SharedClaims, which is Berth's own: what kube-scheduler lets pass, though the pod never starts.

It applies only to planned pods, so `evaluate` stays kube-scheduler's answer for a real one.
"""

import functools

import numpy as np

from simulator.model.claims import PodClaim, claims_of
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.storage_objects import READ_WRITE_ONCE, READ_WRITE_ONCE_POD, Volume
from simulator.model.types import Mask
from simulator.model.volume_topology import reached_rows
from simulator.plugins import static_volumes
from simulator.plugins.base import MAX_SCORE, Exclusions, Score
from simulator.plugins.volume_restrictions import holders
from simulator.volume_causes import AttachedElsewhere, ClaimNameTaken


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    may_collide = any(it.mount.is_created_by_each_pod for it in claims_of(state, pod))
    return may_collide or bool(single_node_claims(state, pod))


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for claim in claims_of(state, pod):
        if claim.mount.is_created_by_each_pod and holders(state, pod, claim):
            yield ClaimNameTaken(claim), state.nodes.all_nodes()
    for claim in single_node_claims(state, pod):
        if others := holders(state, pod, claim):
            their_nodes = state.nodes.named(str(it.node) for it in others)
            yield AttachedElsewhere(claim, others[0]), ~their_nodes


def is_scorer_active(state: ClusterState, pod: Candidate) -> bool:
    return bool(single_node_claims(state, pod))


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    """Prefer the nodes with room for the most such pods, since the others must follow this one."""
    if not is_scorer_active(state, pod):
        return 0.0
    by_resource = (state.free(name) // amount for name, amount in pod.footprint.requests.items())
    room = functools.reduce(np.minimum, by_resource)
    return np.where(room == room[feasible].max(), MAX_SCORE, 0.0)


def single_node_claims(state: ClusterState, pod: Candidate) -> list[PodClaim]:
    """Return a planned pod's claims that several pods can share, but only on one node."""
    if not (pod.volumes and pod.volumes.is_planned):
        return []
    return [
        claim
        for claim in claims_of(state, pod)
        if not (claim.mount.is_per_pod or claim.mount.is_created_by_each_pod or claim.problem)
        and READ_WRITE_ONCE_POD not in claim.access_modes
        and (attaches_to_one_node(state, claim) or _will_bind_to_one_node(state, pod, claim))
    ]


def attaches_to_one_node(state: ClusterState, claim: PodClaim) -> bool:
    """Whether the claim's volume is, or will be, a disk that one node at a time can attach."""
    if claim.volume:
        return _attaches_to_one_node(state, claim.volume)
    driver = claim.storage_class and claim.storage_class.driver
    is_disk = driver is not None and state.storage.driver(driver).needs_attaching
    return is_disk and claim.access_modes == {READ_WRITE_ONCE}


def _attaches_to_one_node(state: ClusterState, volume: Volume) -> bool:
    # A file share is not attached, so it serves any number of nodes whatever its access mode.
    driver = state.storage.driver(volume.id and volume.id.driver)
    is_disk = volume.needs_attaching and driver.needs_attaching
    return is_disk and volume.access_modes == {READ_WRITE_ONCE}


def _will_bind_to_one_node(state: ClusterState, pod: Candidate, claim: PodClaim) -> bool:
    """Whether an unbound claim can get only a volume that serves the node of its first pod."""
    if not claim.is_to_bind:
        return False
    if driver := claim.storage_class and claim.storage_class.driver:
        # Drivers that make local volumes attach nothing, and report each node's capacity.
        is_local = state.storage.driver(driver).reports_capacity
        return is_local and claim.access_modes == {READ_WRITE_ONCE}

    def compute() -> bool:
        choices = static_volumes.choices(state, pod, claim)
        return bool(choices) and all(
            _attaches_to_one_node(state, it) or len(reached_rows(state.nodes, it.affinity)) <= 1
            for it in choices
        )

    key = _will_bind_to_one_node, state.storage.version, pod.namespace, claim
    return state.nodes.cached(key, compute)
