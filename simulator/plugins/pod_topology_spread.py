"""PodTopologySpread: keeps the numbers of matching pods level between topology domains."""

import math

import numpy as np

from simulator.causes import NoTopologyLabel, TooSkewed
from simulator.model.affinity import SpreadConstraint
from simulator.model.constraints import Constraints
from simulator.model.labels import HOSTNAME
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.tallies import PodQuery
from simulator.model.types import Mask, Vector
from simulator.plugins import node_affinity, taint_toleration
from simulator.plugins.base import MAX_SCORE, Score, Vetoes


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    for constraint in pod.constraints.spread:
        if not constraint.is_required:
            continue
        topology = state.nodes.topology(constraint.topology_key)
        yield NoTopologyLabel(constraint), ~topology.labelled

        counted, domains = _counted(state.nodes, pod.constraints, constraint)
        totals = topology.totals(_matching_pods(state, pod, constraint) * counted)
        eligible = totals[domains]
        fewest = eligible.min() if len(eligible) >= constraint.min_domains else 0
        most_allowed = fewest + constraint.max_skew - constraint.selector.matches(pod.labels)
        yield TooSkewed(constraint), (totals > most_allowed)[topology.domain]


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    constraints = [it for it in pod.constraints.spread if not it.is_required]
    if not constraints:
        return 0.0
    scored = feasible & _with_all_keys(state.nodes, pod.constraints, False)
    if not scored.any():
        return 0.0
    crowding = np.zeros(len(state.nodes))
    for constraint in constraints:
        counts = _matching_pods(state, pod, constraint)
        if constraint.topology_key == HOSTNAME:
            domain_count = np.count_nonzero(scored)
        else:
            topology = state.nodes.topology(constraint.topology_key)
            counted, _ = _counted(state.nodes, pod.constraints, constraint)
            counts = topology.shared(counts * counted)
            domain_count = np.count_nonzero(topology.totals(scored))
        crowding += counts * math.log(domain_count + 2) + (constraint.max_skew - 1)
    crowding = np.floor(crowding + 0.5)
    least, most = crowding[scored].min(), crowding[scored].max()
    scores = np.floor(MAX_SCORE * (most + least - crowding) / most) if most else MAX_SCORE
    return np.where(scored, scores, 0.0)


def _matching_pods(state: ClusterState, pod: Candidate, constraint: SpreadConstraint) -> Vector:
    if not constraint.selector.requirements:  # Unlike elsewhere, this selects no pod.
        return np.zeros(len(state.nodes))
    namespaces = frozenset([pod.namespace])
    return state.tally(PodQuery(constraint.selector, namespaces, with_terminating=False))


@remembered
def _with_all_keys(nodes: NodeTable, pod: Constraints, required: bool) -> Mask:
    mask = nodes.everywhere()
    for constraint in pod.spread:
        if constraint.is_required == required:
            mask &= nodes.topology(constraint.topology_key).labelled
    return mask


@remembered
def _counted(nodes: NodeTable, pod: Constraints, constraint: SpreadConstraint) -> tuple[Mask, Mask]:
    """The nodes whose pods count towards the constraint, and the domains that have such a node."""
    counted = _with_all_keys(nodes, pod, constraint.is_required).copy()
    for is_honoured, plugin_vetoes in (
        (constraint.honours_affinity, node_affinity.vetoes),
        (constraint.honours_taints, taint_toleration.vetoes),
    ):
        if is_honoured:
            for _, excluded in plugin_vetoes(nodes, pod):
                counted &= ~excluded
    return counted, nodes.topology(constraint.topology_key).totals(counted) > 0
