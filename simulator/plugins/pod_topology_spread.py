"""PodTopologySpread: keeps the numbers of matching pods level between topology domains."""

import math
from typing import NamedTuple

import numpy as np

from simulator.causes import NoTopologyLabel, TooSkewed
from simulator.model.affinity import SpreadConstraint
from simulator.model.constraints import Constraints
from simulator.model.labels import HOSTNAME
from simulator.model.node_table import NodeTable, Topology, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.pod_counts import PodQuery
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins import node_affinity, taint_toleration
from simulator.plugins.base import MAX_SCORE, Exclusions, Score, passing


class _Domains(NamedTuple):
    """How one constraint of a pod divides the nodes."""

    topology: Topology
    counted: Topology  # The same, as if the nodes whose pods don't count lacked the label.
    eligible: Mask  # By domain: whether it has a node that counts.
    unlabelled: Mask | None  # The nodes that lack the label, if any does.


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return bool(pod.constraints.spread and topology_keys(pod))


def is_scorer_active(state: ClusterState, pod: Candidate) -> bool:
    spread = pod.constraints.spread
    return bool(spread) and not all(it.is_required for it in spread)


def topology_keys(pod: Candidate) -> list[str]:
    """Return the keys of the pod's DoNotSchedule constraints."""
    return [it.topology_key for it in pod.constraints.spread if it.is_required]


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for constraint in pod.constraints.spread:
        if not constraint.is_required:
            continue
        topology, counted, eligible, unlabelled = _domains(state, pod, constraint)
        if unlabelled is not None:
            yield NoTopologyLabel(constraint), unlabelled

        totals = counted.totals(_matching_pods(state, pod, constraint))
        counts = totals[eligible]
        fewest = counts[counts.argmin()] if len(counts) >= constraint.min_domains else 0
        most_allowed = fewest + constraint.max_skew - constraint.selector.matches(pod.labels)
        yield TooSkewed(constraint), (totals > most_allowed).take(topology.domain)


def open_groups(state: ClusterState, pod: Candidate) -> list[Mask]:
    """Return the domains of the pod's one constraint, as that with the fewest pods is always open.

    By hostname, the nodes that have no matching pod are one group.
    """
    constraint, *others = (it for it in pod.constraints.spread if it.is_required)
    topology, counted, eligible, _ = _domains(state, pod, constraint)
    if others or constraint.max_skew < 1:
        return []
    if topology.is_by_node:
        return [_matching_pods(state, pod, constraint) == 0]
    domains = np.flatnonzero(eligible).tolist()
    return [counted.domain == it for it in domains if len(domains) >= constraint.min_domains]


def capacity(state: ClusterState, pod: Candidate, room: Vector) -> float | None:
    """For one constraint, fill each domain to `maxSkew` above the one that runs out lowest."""
    constraint, *others = (it for it in pod.constraints.spread if it.is_required)
    counts_itself = constraint.selector.requirements and constraint.selector.matches(pod.labels)
    if others or not counts_itself or constraint.max_skew < 1:
        return None
    _, counted, eligible, _ = _domains(state, pod, constraint)
    counts = counted.totals(_matching_pods(state, pod, constraint))[eligible]
    rooms = counted.totals(room)[eligible]
    fewest = (counts + rooms).min() if len(counts) >= constraint.min_domains else 0
    return float(np.clip(fewest + constraint.max_skew - counts, 0, rooms).sum())


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    constraints = [it for it in pod.constraints.spread if not it.is_required]
    if not constraints:
        return 0.0
    scored = feasible & _with_all_keys(state.nodes, pod.constraints, False)
    if not scored.any():
        return 0.0
    raw = np.zeros(len(state.nodes))
    for constraint in constraints:
        counts = _matching_pods(state, pod, constraint)
        if constraint.topology_key == HOSTNAME:
            domain_count = np.count_nonzero(scored)
        else:
            topology, counted, _, _ = _domains(state, pod, constraint)
            counts = counted.totals(counts).take(topology.domain)
            domain_count = np.count_nonzero(topology.totals(scored))
        raw += counts * math.log(domain_count + 2) + (constraint.max_skew - 1)
    raw = np.floor(raw + 0.5)
    least, most = raw[scored].min(), raw[scored].max()
    scores = np.floor(MAX_SCORE * (most + least - raw) / most) if most else MAX_SCORE
    return np.where(scored, scores, 0.0)


def _matching_pods(state: ClusterState, pod: Candidate, constraint: SpreadConstraint) -> Vector:
    if not constraint.selector.requirements:  # Here an empty selector matches no pod.
        return np.zeros(len(state.nodes))
    namespaces = frozenset([pod.namespace])
    return state.count_pods(PodQuery(constraint.selector, namespaces, with_terminating=False))


@cached_on_table
def _with_all_keys(nodes: NodeTable, pod: Constraints, required: bool) -> Mask:
    """Return the nodes that have the label of every required, or every preferred, constraint."""
    mask = nodes.all_nodes()
    for constraint in pod.spread:
        if constraint.is_required == required:
            mask &= nodes.topology(constraint.topology_key).labelled
    return mask


def _domains(state: ClusterState, pod: Candidate, constraint: SpreadConstraint) -> _Domains:
    key = _Domains, pod.constraints, constraint
    known: _Domains | None = state.nodes.cache.get(key)
    return known or state.nodes.cached(key, lambda: _find_domains(state, pod, constraint))


def _find_domains(state: ClusterState, pod: Candidate, constraint: SpreadConstraint) -> _Domains:
    nodes = _with_all_keys(state.nodes, pod.constraints, constraint.is_required).copy()
    for is_honoured, node_filter in (
        (constraint.honours_affinity, node_affinity.filter_nodes),
        (constraint.honours_taints, taint_toleration.filter_nodes),
    ):
        if is_honoured:
            nodes &= passing(state, node_filter(state, pod))
    values, domain, labelled = topology = state.nodes.topology(constraint.topology_key)
    counted = Topology(values, np.where(nodes, domain, len(values)), nodes)
    eligible = topology.totals(nodes) > 0
    return _Domains(topology, counted, eligible, None if labelled.all() else ~labelled)
