"""VolumeZone: a bound volume's zone and region labels must be the node's."""

from collections.abc import Iterator

import numpy as np

from simulator.model.claims import PodClaim, Problem, claims_of
from simulator.model.labels import BETA_LABELS, REGION, ZONE, Requirement
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask
from simulator.model.volume_topology import new_nodes
from simulator.plugins.base import Exclusions
from simulator.plugins.volume_restrictions import unusable_claims
from simulator.volume_causes import OtherVolumeZone

_LABELS = (*BETA_LABELS, ZONE, REGION)


def pre_filter(state: ClusterState, pod: Candidate) -> Exclusions:
    return unusable_claims(state, pod, Problem.VOLUME_MISSING)


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return any(any(requirements(claim)) for claim in claims_of(state, pod))


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for claim in claims_of(state, pod):
        for requirement in requirements(claim):
            yield OtherVolumeZone(claim, requirement), _failing(state.nodes, requirement)


def requirements(claim: PodClaim) -> Iterator[Requirement]:
    """Yield a requirement for each zone or region label of the claim's volume."""
    for key, value in claim.volume.labels if claim.volume else ():
        zones = tuple(zone.strip() for zone in value.split("__"))
        if key in _LABELS and all(zones):
            yield Requirement(key, "In", zones)


@cached_on_table
def _failing(nodes: NodeTable, requirement: Requirement) -> Mask:
    standard = requirement._replace(key=BETA_LABELS.get(requirement.key, requirement.key))
    has_own, has_standard = (nodes.topology(it.key).labelled for it in (requirement, standard))
    passes = np.where(has_own, nodes.matching(requirement), nodes.matching(standard))
    # A node with none of the labels is taken to be in a cluster of one zone.
    has_any = np.any([nodes.topology(key).labelled for key in _LABELS], axis=0)
    failing: Mask = ~passes & np.where(new_nodes(nodes), has_own | has_standard, has_any)
    return failing
