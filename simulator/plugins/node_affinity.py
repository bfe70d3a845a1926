"""NodeAffinity: `nodeSelector`, and required and preferred node affinity."""

import numpy as np

from simulator.causes import LabelMismatch, NotNamed
from simulator.model.constraints import Constraints, NodeTerm
from simulator.model.labels import Requirement
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import Exclusions, Score, normalize


def pre_filter(state: ClusterState, pod: Candidate) -> Exclusions:
    """Rule out all but the named nodes, if every required term lists nodes by name."""
    names: set[str] = set()
    for term in pod.constraints.required_terms or ():
        lists = [set(it.values) for it in term.names if it.operator == "In"]
        if not lists:
            return
        names |= set.intersection(*lists)
    if pod.constraints.required_terms:
        yield NotNamed(frozenset(names)), ~state.nodes.named(names)


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for requirement in pod.constraints.node_selector:
        yield LabelMismatch(requirement, in_node_selector=True), ~state.nodes.matching(requirement)
    if pod.constraints.required_terms is None:
        return
    terms = [
        failures
        for term in pod.constraints.required_terms
        if (failures := _failures(state.nodes, term))
    ]
    if not terms:
        yield LabelMismatch(None, in_node_selector=False), state.nodes.all_nodes()
        return
    # One term is enough, so a node is blamed only for the term that it comes nearest to.
    nearest = np.argmin([np.sum(list(term.values()), axis=0) for term in terms], axis=0)
    for index, failures in enumerate(terms):
        for requirement, failing in failures.items():
            yield LabelMismatch(requirement, in_node_selector=False), failing & (nearest == index)


def is_scorer_active(state: ClusterState, pod: Candidate) -> bool:
    return bool(pod.constraints.preferred_terms)


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    if not is_scorer_active(state, pod):
        return 0.0
    return normalize(_preferred_weights(state.nodes, pod.constraints), feasible)


@cached_on_table
def _preferred_weights(nodes: NodeTable, pod: Constraints) -> Vector:
    """Return each node's sum of the weights of the preferred terms that it matches."""
    weights = np.zeros(len(nodes))
    for weight, term in pod.preferred_terms:
        if failures := _failures(nodes, term):
            weights += weight * ~np.any(list(failures.values()), axis=0)
    return weights


def _failures(nodes: NodeTable, term: NodeTerm) -> dict[Requirement, Mask]:
    """Return each requirement of the term, with the nodes that fail it."""
    by_label = {it: ~nodes.matching(it) for it in term.labels}
    by_name = {it: nodes.named(it.values) ^ (it.operator == "In") for it in term.names}
    return by_label | by_name
