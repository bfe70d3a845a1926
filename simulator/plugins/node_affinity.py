"""NodeAffinity: `nodeSelector`, and required and preferred node affinity."""

import numpy as np

from simulator.causes import LabelMismatch, NotNamed
from simulator.model.constraints import Constraints, NodeTerm
from simulator.model.labels import Requirement
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import Score, Vetoes, share_of_best


def name_vetoes(nodes: NodeTable, pod: Constraints) -> Vetoes:
    """The pre-filter: if every term lists nodes by name, no other node is looked at."""
    names: set[str] = set()
    for term in pod.required_terms or ():
        lists = [set(it.values) for it in term.names if it.operator == "In"]
        if not lists:
            return
        names |= set.intersection(*lists)
    if pod.required_terms:
        yield NotNamed(frozenset(names)), ~nodes.named(names)


def vetoes(nodes: NodeTable, pod: Constraints) -> Vetoes:
    for requirement in pod.node_selector:
        yield LabelMismatch(requirement, in_node_selector=True), ~nodes.matching(requirement)
    if pod.required_terms is None:
        return
    terms = [failures for term in pod.required_terms if (failures := _failures(nodes, term))]
    if not terms:
        yield LabelMismatch(None, in_node_selector=False), nodes.everywhere()
        return
    # One term is enough, so a node is blamed only for the term that it comes nearest to.
    nearest = np.argmin([np.sum(list(term.values()), axis=0) for term in terms], axis=0)
    for index, failures in enumerate(terms):
        for requirement, failing in failures.items():
            yield LabelMismatch(requirement, in_node_selector=False), failing & (nearest == index)


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    if not pod.constraints.preferred_terms:
        return 0.0
    return share_of_best(_preference(state.nodes, pod.constraints), feasible)


@remembered
def _preference(nodes: NodeTable, pod: Constraints) -> Vector:
    weights = np.zeros(len(nodes))
    for weight, term in pod.preferred_terms:
        if failures := _failures(nodes, term):
            weights += weight * ~np.any(list(failures.values()), axis=0)
    return weights


def _failures(nodes: NodeTable, term: NodeTerm) -> dict[Requirement, Mask]:
    by_label = {it: ~nodes.matching(it) for it in term.labels}
    by_name = {it: nodes.named(it.values) ^ (it.operator == "In") for it in term.names}
    return by_label | by_name
