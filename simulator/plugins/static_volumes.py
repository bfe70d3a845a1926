"""The part of VolumeBinding that matches unbound claims with volumes that exist already."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulator.model.claims import PodClaim, free_volumes, reserved_volume
from simulator.model.pod import Candidate
from simulator.model.pod_volumes import new_claim_count
from simulator.model.state import ClusterState
from simulator.model.storage_objects import ClaimSpec, Volume
from simulator.model.types import Mask, Vector
from simulator.model.volume_topology import reached_rows


class _FreeVolumes(NamedTuple):
    """The free volumes of one class."""

    by_node: Vector  # How many reach each node.
    shared: list[list[int]]  # The rows of each group of nodes that draws on the same volumes.


def choices(state: ClusterState, pod: Candidate, claim: PodClaim) -> list[Volume]:
    """Return the volumes that the claim could bind to, smallest first."""
    if reserved := reserved_volume(state, pod.namespace, claim):
        return [reserved]
    return (
        [it for it in free_volumes(state, claim.spec) if it.suits(claim.spec)] if claim.spec else []
    )


def may_appear(state: ClusterState, pod: Candidate, claim: PodClaim) -> bool:
    """Whether a new node may bring a volume for the claim, as a local provisioner publishes one."""
    return claim.storage_class is not None and not reserved_volume(state, pod.namespace, claim)


def unmatched(
    state: ClusterState, pod: Candidate, claims: Sequence[PodClaim]
) -> dict[PodClaim, Mask]:
    """Return each claim, smallest first, with the nodes on which it is left without a volume."""
    key = unmatched, state.storage.version, pod.namespace, *claims
    found = dict(state.nodes.cached(key, lambda: _match(state, pod, claims)))
    # Simulated pods have used up volumes that are still listed as free.
    needed: Counter[str | None] = Counter()
    for claim in found:
        if claim.mount.is_per_pod and claim.spec:
            needed[claim.spec.class_name] += 1
            found[claim] = found[claim] | (_left(state, claim.spec) < needed[claim.spec.class_name])
    return found


def _match(state: ClusterState, pod: Candidate, claims: Sequence[PodClaim]) -> dict[PodClaim, Mask]:
    taken: dict[str, set[int]] = {}  # For each volume, the nodes on which an earlier claim has it.
    found = {}
    for claim in sorted(claims, key=lambda it: it.spec.size if it.spec else 0):
        matched: set[int] = set()
        for volume in choices(state, pod, claim):
            rows = taken.setdefault(volume.name, set())
            newly = set(reached_rows(state.nodes, volume.affinity)) - rows - matched
            rows |= newly
            matched |= newly
            if len(matched) == len(state.nodes):
                break
        found[claim] = state.nodes.all_nodes()
        found[claim][list(matched)] = False
    return found


def _left(state: ClusterState, spec: ClaimSpec) -> Vector:
    """Count the free volumes of the class that reach each node, less simulated pods' claims."""
    key = _FreeVolumes, state.storage.version, spec.class_name
    free = state.nodes.cached(key, lambda: _count_free(state, spec))
    claimed = state.requested(new_claim_count(spec.class_name or ""))
    default = state.storage.default_class
    if spec.class_name == (default and default.name):
        claimed = claimed + state.requested(new_claim_count(None))
    gone = claimed.copy()
    for rows in free.shared:
        gone[rows] = np.maximum(gone[rows], claimed[rows].sum())
    return free.by_node - gone


def _count_free(state: ClusterState, spec: ClaimSpec) -> _FreeVolumes:
    free = _FreeVolumes(np.zeros(len(state.nodes)), [])
    for affinity, count in Counter(it.affinity for it in free_volumes(state, spec)).items():
        rows = reached_rows(state.nodes, affinity)
        free.by_node[rows] += count
        if len(rows) > 1:
            free.shared.append(rows)
    return free
