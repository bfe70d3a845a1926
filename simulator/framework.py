"""One scheduling cycle: the plugins in kube-scheduler's order, and with its weights."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulator import ranking
from simulator.causes import Insufficient, NotNamed
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_name,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    pod_topology_spread,
    taint_toleration,
)
from simulator.plugins.base import Vetoes

# These look only at nodes, so pods with the same constraints share one answer.
_NODE_FILTERS = (
    node_affinity.name_vetoes,
    node_unschedulable.vetoes,
    node_name.vetoes,
    taint_toleration.vetoes,
    node_affinity.vetoes,
)
_OCCUPANCY_FILTERS = (
    node_ports.vetoes,
    node_resources_fit.vetoes,
    pod_topology_spread.vetoes,
    inter_pod_affinity.vetoes,
)
_PEER_FILTERS = tuple(it for it in _OCCUPANCY_FILTERS if it is not node_resources_fit.vetoes)
# These score a node against the other feasible ones. The rest, whose weight is 1, score it alone.
_RELATIVE_SCORERS = (
    (3, taint_toleration.score),
    (2, node_affinity.score),
    (2, pod_topology_spread.score),
    (2, inter_pod_affinity.score),
)


@dataclass(frozen=True)
class Evaluation:
    feasible: list[str]
    """The names of the nodes that pass every filter, sorted."""
    message: str | None
    """kube-scheduler's own wording when there are none."""
    scores: dict[str, int]
    """The final score by node. As in kube-scheduler, a single feasible node is not scored."""


def evaluate(state: ClusterState, pod: Candidate) -> Evaluation:
    feasible = feasible_nodes(state, pod)
    names = state.nodes.names_of(feasible)
    if len(names) < 2:
        return Evaluation(names, None if names else failure_message(state, pod), {})
    totals = scores(state, pod, feasible)
    return Evaluation(names, None, {name: int(totals[state.nodes.rows[name]]) for name in names})


def best_node(state: ClusterState, pod: Candidate) -> str | None:
    """A node with the top score. kube-scheduler breaks ties at random; this takes the first."""
    if not state.nodes.nodes:
        return None
    head_start, has_preferences = _standing(state.nodes, pod.constraints)
    totals = ranking.points(state, pod) + head_start
    if has_preferences or has_peers(state, pod):
        for nodes in _vetoed_by_peers(state, pod):
            totals[nodes] = ranking.NO_PLACE
        if not np.count_nonzero(feasible := totals >= 0):
            return None
        for weight, scorer in _RELATIVE_SCORERS:
            if not isinstance(score := scorer(state, pod, feasible), float):
                totals += weight * score
    row = totals.argmax()
    return state.nodes.names[row] if totals[row] >= 0 else None


def best_nodes(state: ClusterState, pod: Candidate) -> Iterator[str]:
    """`best_node` again and again, for a caller that binds one such pod there in between."""
    if not state.nodes.nodes:
        return
    head_start, has_preferences = _standing(state.nodes, pod.constraints)
    if has_preferences or has_peers(state, pod):
        yield from iter(lambda: best_node(state, pod), None)
        return
    totals = ranking.points(state, pod) + head_start
    while totals[row := int(totals.argmax())] >= 0:
        yield state.nodes.names[row]
        totals[row] = ranking.of_one(state, pod, row) + head_start[row]


def has_peers(state: ClusterState, pod: Candidate) -> bool:
    """Whether other pods matter to its place by more than the resources that they take."""
    if pod.footprint.terms or pod.footprint.ports or pod.constraints.spread:
        return True
    return bool(state.terms_selecting(pod.namespace, pod.labels))


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    """Every cause that applies to any node, and not just each node's first."""
    for node_filter in _NODE_FILTERS:
        yield from node_filter(state.nodes, pod.constraints)
    for occupancy_filter in _OCCUPANCY_FILTERS:
        yield from occupancy_filter(state, pod)


def feasible_nodes(state: ClusterState, pod: Candidate) -> Mask:
    excluded = node_resources_fit.short_nodes(state, pod)
    excluded |= unsuitable_nodes(state.nodes, pod.constraints)
    for nodes in _vetoed_by_peers(state, pod) if has_peers(state, pod) else ():
        excluded |= nodes
    return ~excluded


@remembered
def unsuitable_nodes(nodes: NodeTable, pod: Constraints) -> Mask:
    """The nodes that are ruled out whatever runs on them."""
    excluded = ~nodes.everywhere()
    for node_filter in _NODE_FILTERS:
        for _, vetoed in node_filter(nodes, pod):
            excluded |= vetoed
    return excluded


def scores(state: ClusterState, pod: Candidate, feasible: Mask) -> Vector:
    totals = node_resources_fit.score(state, pod) + balanced_allocation.score(state, pod)
    totals += image_locality.score(state.nodes, pod.constraints)
    for weight, scorer in _RELATIVE_SCORERS:
        totals += weight * scorer(state, pod, feasible)
    return totals


def failure_message(state: ClusterState, pod: Candidate) -> str:
    """Count each node under its first cause, or under every resource that it is short of."""
    if not state.nodes:
        return "no nodes available to schedule pods"
    opening = f"0/{len(state.nodes)} nodes are available:"
    counts: Counter[str] = Counter()
    undecided, short = state.nodes.everywhere(), ~state.nodes.everywhere()
    for cause, nodes in vetoes(state, pod):
        if isinstance(cause, NotNamed) and not cause.names:
            return f"{opening} pod affinity terms conflict."
        if isinstance(cause, Insufficient):
            counts[cause.message] += int(np.count_nonzero(nodes & undecided))
            short |= nodes
        else:
            counts[cause.message] += int(np.count_nonzero(nodes & undecided & ~short))
            undecided &= ~nodes
    parts = sorted(f"{count} {message}" for message, count in counts.items() if count)
    return f"{opening} {', '.join(parts)}."


def _vetoed_by_peers(state: ClusterState, pod: Candidate) -> list[Mask]:
    return [nodes for peer_filter in _PEER_FILTERS for _, nodes in peer_filter(state, pod)]


@remembered
def _standing(nodes: NodeTable, pod: Constraints) -> tuple[Vector, bool]:
    """Each node's points whatever runs on it, and whether labels or taints also earn some."""
    points = np.where(unsuitable_nodes(nodes, pod), ranking.NO_PLACE, 0.0)
    points += image_locality.score(nodes, pod)
    is_discouraged = taint_toleration.discouragements(nodes, pod) is not None
    return points, is_discouraged or bool(pod.preferred_terms)
