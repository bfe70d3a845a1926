"""InterPodAffinity: the pod's affinity and anti-affinity to other pods, and theirs to it."""

from collections.abc import Sequence

import numpy as np

from simulator.causes import AffinityUnmet, AntiAffinityUnmet, Repelled
from simulator.model.affinity import AffinityTerm
from simulator.model.labels import Requirement, Selector
from simulator.model.pod import Candidate, Pod
from simulator.model.pod_counts import Criterion, PodQuery
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Exclusions, Score, passing

_REQUIRED_AFFINITY_WEIGHT = 1


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    for term in pod.footprint.terms:
        if term.is_required:
            return True
    return bool(state.terms_selecting(pod.namespace, pod.labels, forbidding=True))


def is_scorer_active(state: ClusterState, pod: Candidate) -> bool:
    for term in pod.footprint.terms:
        if not term.forbids:
            return True
    return bool(state.terms_selecting(pod.namespace, pod.labels, forbidding=False))


def has_required_anti_affinity(pod: Pod) -> bool:
    return any(term.forbids for term in pod.footprint.terms)


def topology_keys(pod: Candidate) -> list[str]:
    """Return the keys of the pod's required terms."""
    return [term.topology_key for term in pod.footprint.terms if term.is_required]


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    if attracting := required_affinity(pod):
        yield from _filter_by_affinity(state, pod, attracting)
    for term in pod.footprint.terms:
        if term.forbids:
            yield (
                AntiAffinityUnmet(term),
                _count_in_domain(state, term, query_for(state, [term])) > 0,
            )
    for term in state.terms_selecting(pod.namespace, pod.labels, forbidding=True):
        yield Repelled(term), _count_in_domain(state, term, term) > 0


def open_groups(state: ClusterState, pod: Candidate) -> list[Mask]:
    """Return the nodes that pass now, if the pod's required terms only keep it from nodes."""
    for term in pod.footprint.terms:
        if term.is_required and (
            term.attracts or not state.nodes.topology(term.topology_key).is_by_node
        ):
            return []
    return [passing(state, filter_nodes(state, pod))]


def capacity(state: ClusterState, pod: Candidate, room: Vector) -> float | None:
    """Count one pod for each domain with room, if they avoid each other by one key."""
    keys = {
        term.topology_key
        for term in pod.footprint.terms
        if term.forbids and query_for(state, [term]).selects(pod.namespace, pod.labels)
    }
    if required_affinity(pod) or len(keys) > 1:
        return None
    if not keys:
        return float(room.sum())
    topology = state.nodes.topology(*keys)
    return float((topology.totals(room) > 0).sum() + room[~topology.labelled].sum())


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    weights = [
        _signed_weight(term) * _count_in_domain(state, term, query_for(state, [term]))
        for term in pod.footprint.terms
        if not term.is_required
    ]
    weights += [
        _signed_weight(term) * _count_in_domain(state, term, term)
        for term in state.terms_selecting(pod.namespace, pod.labels, forbidding=False)
    ]
    if not weights:
        return 0.0
    total = sum(weights[1:], weights[0])
    least, most = total[feasible].min(), total[feasible].max()
    return np.floor(MAX_SCORE * ((total - least) / (most - least))) if most > least else 0.0


def required_affinity(pod: Candidate) -> list[AffinityTerm]:
    return [term for term in pod.footprint.terms if term.is_required and term.attracts]


def query_for(state: ClusterState, terms: Sequence[AffinityTerm]) -> PodQuery:
    """Return a query for the pods that match every one of an incoming pod's terms."""
    if len(terms) == 1:
        return PodQuery(terms[0].selector, _namespaces(state, terms[0]))
    requirements: tuple[Requirement, ...] = ()
    namespaces: frozenset[str] | None = None
    for term in terms:
        requirements += term.selector.requirements
        if (scope := _namespaces(state, term)) is not None:
            namespaces = scope if namespaces is None else namespaces & scope
    return PodQuery(Selector(requirements), namespaces)


def _filter_by_affinity(
    state: ClusterState, pod: Candidate, terms: list[AffinityTerm]
) -> Exclusions:
    query = query_for(state, terms)
    present = {term: _count_in_domain(state, term, query) > 0 for term in terms}
    # Of pods that have affinity to each other, the first may go to any node that has the label.
    is_first = query.selects(pod.namespace, pod.labels) and not np.any(list(present.values()))
    for term, allowed in present.items():
        labelled = state.nodes.topology(term.topology_key).labelled
        yield AffinityUnmet(term), ~(labelled if is_first else allowed)


def _namespaces(state: ClusterState, term: AffinityTerm) -> frozenset[str] | None:
    """Return the namespaces that a term covers, or None for all."""
    selector = term.namespace_selector
    if selector is None:
        return term.namespaces
    # kube-scheduler also tries the selector on no labels at all, and then it matches every pod.
    if selector.matches({}):
        return None
    known = (*state.namespaces, *(value for it in selector.requirements for value in it.values))
    return term.namespaces.union(it for it in known if selector.matches(state.namespace_labels(it)))


def _count_in_domain(state: ClusterState, term: AffinityTerm, criterion: Criterion) -> Vector:
    """Count, for each node, the matching pods in its topology domain."""
    return state.nodes.topology(term.topology_key).shared(state.count_pods(criterion))


def _signed_weight(term: AffinityTerm) -> int:
    weight = _REQUIRED_AFFINITY_WEIGHT if term.weight is None else term.weight
    return weight if term.attracts else -weight
