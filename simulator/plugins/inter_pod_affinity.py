"""InterPodAffinity: the pod's terms about other pods, and theirs about it."""

from collections.abc import Sequence

import numpy as np

from simulator.causes import AffinityUnmet, AntiAffinityUnmet, Repelled
from simulator.model.affinity import AffinityTerm
from simulator.model.labels import Requirement, Selector
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.tallies import PodQuery, Subject
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Score, Vetoes

_REQUIRED_AFFINITY_WEIGHT = 1


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    if attracting := required_affinity(pod):
        yield from _affinity_vetoes(state, pod, attracting)
    for term in pod.footprint.terms:
        if term.is_required and not term.attracts:
            yield AntiAffinityUnmet(term), _nearby(state, term, query_for(state, [term])) > 0
    for term in state.terms_selecting(pod.namespace, pod.labels):
        if term.is_required and not term.attracts:
            yield Repelled(term), _nearby(state, term, term) > 0


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    pulls = [
        _signed_weight(term) * _nearby(state, term, query_for(state, [term]))
        for term in pod.footprint.terms
        if not term.is_required
    ]
    pulls += [
        _signed_weight(term) * _nearby(state, term, term)
        for term in state.terms_selecting(pod.namespace, pod.labels)
        if term.attracts or not term.is_required
    ]
    if not pulls:
        return 0.0
    pull = sum(pulls[1:], pulls[0])
    least, most = pull[feasible].min(), pull[feasible].max()
    return np.floor(MAX_SCORE * ((pull - least) / (most - least))) if most > least else 0.0


def required_affinity(pod: Candidate) -> list[AffinityTerm]:
    return [term for term in pod.footprint.terms if term.is_required and term.attracts]


def query_for(state: ClusterState, terms: Sequence[AffinityTerm]) -> PodQuery:
    """The pods that match every one of an incoming pod's terms."""
    requirements: tuple[Requirement, ...] = ()
    namespaces: frozenset[str] | None = None
    for term in terms:
        requirements += term.selector.requirements
        if (scope := _namespaces(state, term)) is not None:
            namespaces = scope if namespaces is None else namespaces & scope
    return PodQuery(Selector(requirements), namespaces)


def _affinity_vetoes(state: ClusterState, pod: Candidate, terms: list[AffinityTerm]) -> Vetoes:
    query = query_for(state, terms)
    present = {term: _nearby(state, term, query) > 0 for term in terms}
    # The first of a group of pods that want each other's company has to start somewhere.
    is_first = query.selects(pod.namespace, pod.labels) and not np.any(list(present.values()))
    for term, allowed in present.items():
        labelled = state.nodes.topology(term.topology_key).labelled
        yield AffinityUnmet(term), ~(labelled if is_first else allowed)


def _namespaces(state: ClusterState, term: AffinityTerm) -> frozenset[str] | None:
    selector = term.namespace_selector
    if selector is None:
        return term.namespaces
    if selector.matches({}):  # kube-scheduler also tries it on no labels at all, for every pod.
        return None
    known = (*state.namespaces, *(value for it in selector.requirements for value in it.values))
    return term.namespaces.union(it for it in known if selector.matches(state.namespace_labels(it)))


def _nearby(state: ClusterState, term: AffinityTerm, subject: Subject) -> Vector:
    return state.nodes.topology(term.topology_key).shared(state.tally(subject))


def _signed_weight(term: AffinityTerm) -> int:
    weight = _REQUIRED_AFFINITY_WEIGHT if term.weight is None else term.weight
    return weight if term.attracts else -weight
