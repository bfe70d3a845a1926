"""One scheduling cycle: the plugins in kube-scheduler's order, and with its weights."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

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
_WEIGHTED_SCORERS = (
    (3, taint_toleration.score),
    (2, node_affinity.score),
    (1, node_resources_fit.score),
    (2, pod_topology_spread.score),
    (2, inter_pod_affinity.score),
    (1, balanced_allocation.score),
    (1, image_locality.score),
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
    feasible = feasible_nodes(state, pod)
    if not np.count_nonzero(feasible):
        return None
    return state.nodes.names[np.where(feasible, scores(state, pod, feasible), -1.0).argmax()]


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    """Every cause that applies to any node, and not just each node's first."""
    for node_filter in _NODE_FILTERS:
        yield from node_filter(state.nodes, pod.constraints)
    for occupancy_filter in _OCCUPANCY_FILTERS:
        yield from occupancy_filter(state, pod)


def feasible_nodes(state: ClusterState, pod: Candidate) -> Mask:
    excluded = unsuitable_nodes(state.nodes, pod.constraints).copy()
    for occupancy_filter in _OCCUPANCY_FILTERS:
        for _, nodes in occupancy_filter(state, pod):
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
    totals, uniform = None, 0.0
    for weight, scorer in _WEIGHTED_SCORERS:
        score = scorer(state, pod, feasible)
        if isinstance(score, float):  # Most are, and adding to an array costs far more.
            uniform += weight * score
        else:
            weighted = score if weight == 1 else weight * score
            totals = weighted if totals is None else totals + weighted
    return np.full(len(feasible), uniform) if totals is None else totals + uniform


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
