"""VolumeBinding: each claim must have a volume that reaches the node, or be able to get one."""

from collections.abc import Iterator

import numpy as np

from simulator.model.claims import PodClaim, Problem, claims_of, is_known
from simulator.model.labels import HOSTNAME, Requirement, Selector
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.storage import CAPACITY, DRIVER, VOLUME
from simulator.model.storage_objects import StorageClass, Terms
from simulator.model.types import Mask, Vector
from simulator.model.volume_topology import for_new_nodes, new_nodes, reached, reached_rows
from simulator.plugins import static_volumes, volume_zone
from simulator.plugins.base import Exclusions
from simulator.plugins.volume_restrictions import unusable_claims
from simulator.volume_causes import NotEnoughStorage, NoVolumeToBind, VolumeElsewhere


def pre_filter(state: ClusterState, pod: Candidate) -> Exclusions:
    yield from unusable_claims(state, pod, Problem.NOT_CREATED_YET, Problem.LOST, Problem.DELETING)
    yield from unusable_claims(state, pod, Problem.UNBOUND, Problem.NO_CLASS)


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return any(
        _is_limited(state, claim) if claim.is_to_bind else _affinity(claim) is not None
        for claim in claims_of(state, pod)
    )


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    claims = claims_of(state, pod)
    for claim in claims:
        if (terms := _affinity(claim)) is not None:
            yield VolumeElsewhere(claim), ~_reached(state.nodes, terms)
    # As in kube-scheduler, a node is blamed only for the first unbound claim that fails on it.
    undecided = state.nodes.all_nodes()
    for cause, nodes in _unbound_failures(state, pod, [it for it in claims if it.is_to_bind]):
        yield cause, nodes & undecided
        undecided &= ~nodes


def node_requirements(state: ClusterState, pod: Candidate) -> list[Terms]:
    """Return what the pod's volumes ask of a node that is yet to be made, in standard labels.

    The node must match one term of each entry.
    """
    found: list[Terms] = []
    for claim in claims_of(state, pod):
        if node := _selected_node(claim):
            found.append((Selector((Requirement(HOSTNAME, "In", (node,)),)),))
        elif (terms := _possible_places(state, pod, claim)) is not None:
            found.append(terms)
        found += [(Selector((it,)),) for it in volume_zone.requirements(claim)]
    standard = map(for_new_nodes, found)
    return [terms for terms in standard if all(term.requirements for term in terms)]


def unseen_kinds(state: ClusterState, pod: Candidate, claim: PodClaim) -> Iterator[str]:
    """Yield the kinds that could rule out more nodes for the claim, had they been listed."""
    if claim.unseen:
        yield claim.unseen
    elif claim.is_to_bind and pod.volumes:
        driver = claim.storage_class and claim.storage_class.driver
        kind = CAPACITY if _reports_capacity(state, claim) else None if driver else VOLUME
        if kind and not is_known(state, pod.volumes, kind):
            yield kind


def _unbound_failures(state: ClusterState, pod: Candidate, claims: list[PodClaim]) -> Exclusions:
    nodes = state.nodes
    selected = {it: node for it in claims if (node := _selected_node(it))}
    for claim, node in selected.items():
        yield NoVolumeToBind(claim), ~nodes.named([node])
    unmatched = dict.fromkeys(selected, nodes.all_nodes())
    unmatched |= static_volumes.unmatched(state, pod, [it for it in claims if it not in selected])
    for claim, to_provision in unmatched.items():
        storage_class, is_certain = claim.storage_class, not any(unseen_kinds(state, pod, claim))
        if storage_class and storage_class.driver:
            yield NoVolumeToBind(claim), to_provision & ~_reached(nodes, storage_class.topologies)
            if claim.spec and claim.spec.size and is_certain and _reports_capacity(state, claim):
                is_short = _capacity(state, storage_class) < claim.spec.size
                yield NotEnoughStorage(claim), to_provision & is_short & ~new_nodes(nodes)
        elif is_certain:
            may_get_one = new_nodes(nodes) & static_volumes.may_appear(state, pod, claim)
            yield NoVolumeToBind(claim), to_provision & ~may_get_one


def _possible_places(state: ClusterState, pod: Candidate, claim: PodClaim) -> Terms | None:
    """Return where the claim's volume is or may come to be, or None if that could be anywhere."""
    if not claim.is_to_bind:
        return _affinity(claim)
    storage_class = claim.storage_class
    if storage_class and storage_class.driver:
        provisioned = storage_class.topologies
    else:
        provisioned = None if static_volumes.may_appear(state, pod, claim) else ()
    if provisioned is None:
        return None
    places = [it.affinity for it in static_volumes.choices(state, pod, claim)]
    if None in places:
        return None
    return tuple(dict.fromkeys(term for terms in (provisioned, *places) for term in terms or ()))


def _capacity(state: ClusterState, storage_class: StorageClass) -> Vector:
    """Return the size of the largest volume that the class can make for each node."""
    storage, nodes = state.storage, state.nodes

    def compute() -> Vector:
        largest = np.full(len(nodes), -np.inf)
        for capacity in storage.capacities(storage_class.name):
            rows = reached_rows(nodes, (capacity.nodes,))
            largest[rows] = np.maximum(largest[rows], capacity.size)
        for volume in storage.supply(storage_class.name).returning if storage.is_at_rest else ():
            largest[_reached(nodes, volume.affinity)] += volume.size
        return largest

    return nodes.cached((_capacity, storage.version, storage_class.name), compute)


def _is_limited(state: ClusterState, claim: PodClaim) -> bool:
    """Whether there may be a node for which an unbound claim can't be provisioned."""
    found = claim.storage_class
    if not (found and found.driver) or found.topologies is not None:
        return True
    return _reports_capacity(state, claim) or _selected_node(claim) is not None


def _reports_capacity(state: ClusterState, claim: PodClaim) -> bool:
    found = claim.storage_class
    if not (found and found.waits_for_pod) or DRIVER in state.listing.unseen:
        return False
    return state.storage.driver(found.driver).reports_capacity


def _selected_node(claim: PodClaim) -> str | None:
    return claim.claim.selected_node if claim.is_to_bind and claim.claim else None


def _affinity(claim: PodClaim) -> Terms | None:
    return claim.volume.affinity if claim.volume else None


@cached_on_table
def _reached(nodes: NodeTable, terms: Terms | None) -> Mask:
    return reached(nodes, terms)
