"""One scheduling cycle: runs the registry's filters and scorers for a pod.

`evaluate` runs them all, as kube-scheduler does. The other functions give the same answers sooner,
by caching or skipping what each plugin's declaration allows.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator import ranking
from simulator.causes import Insufficient, NotNamed
from simulator.model.pod import Candidate, Pod
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins import node_resources_fit, registry
from simulator.plugins.base import Exclusions, Filter, Scorer


@dataclass(frozen=True)
class Evaluation:
    """What kube-scheduler makes of one pod."""

    feasible: list[str]
    """The names of the nodes that pass every filter, sorted."""
    message: str | None
    """kube-scheduler's own wording when no node is feasible."""
    scores: dict[str, int]
    """The final score by node. As in kube-scheduler, a single feasible node is not scored."""


class _NodeResults(NamedTuple):
    """What the plugins that depend only on nodes say of one `Constraints`."""

    excluded: Mask
    scores: Vector  # From the scorers that are not normalized. INFEASIBLE where excluded.
    normalized_scorers: tuple[Scorer, ...]  # Those that are active, and have yet to run.


def evaluate(state: ClusterState, pod: Candidate) -> Evaluation:
    feasible = feasible_nodes(state, pod)
    names = state.nodes.names_of(feasible)
    if len(names) < 2:
        return Evaluation(names, None if names else failure_message(state, pod), {})
    totals = scores(state, pod, feasible)
    return Evaluation(names, None, {name: int(totals[state.nodes.rows[name]]) for name in names})


def best_node(state: ClusterState, pod: Candidate) -> str | None:
    """Return a node with the top score, or None if no node is feasible.

    kube-scheduler breaks ties at random. This takes the first node.
    """
    if not state.nodes.nodes:
        return None
    by_node = _node_results(state, pod)
    totals = ranking.resource_scores(state, pod) + by_node.scores
    for active in active_filters(state, pod):
        for _, nodes in active.run(state, pod):
            totals[nodes] = ranking.INFEASIBLE
    if scorers := _active_scorers(state, pod, by_node):
        feasible = totals >= 0
        if not feasible.any():
            return None
        for scorer in scorers:
            totals += scorer.weighted(state, pod, feasible)
    row = totals.argmax()
    return state.nodes.names[row] if totals[row] >= 0 else None


def best_nodes(state: ClusterState, pod: Candidate) -> Iterator[str]:
    """Yield `best_node` until there is none. The caller must bind one such pod to each in turn."""
    if not state.nodes.nodes:
        return
    by_node = _node_results(state, pod)
    if active_filters(state, pod) or _active_scorers(state, pod, by_node):
        yield from iter(lambda: best_node(state, pod), None)
        return
    # Only resources are left to decide, so each binding changes the score of one node.
    totals = ranking.resource_scores(state, pod) + by_node.scores
    while totals[row := int(totals.argmax())] >= 0:
        yield state.nodes.names[row]
        totals[row] = ranking.score_on(state, pod, row) + by_node.scores[row]


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    """Yield every cause that applies to any node, and not just each node's first."""
    for each in registry.PLUGINS.filters:
        yield from each.run(state, pod)


def feasible_nodes(state: ClusterState, pod: Candidate) -> Mask:
    excluded = node_resources_fit.insufficient_nodes(state, pod) | unsuitable_nodes(state, pod)
    for active in active_filters(state, pod):
        for _, nodes in active.run(state, pod):
            excluded |= nodes
    return ~excluded


def unsuitable_nodes(state: ClusterState, pod: Candidate) -> Mask:
    """Return the nodes that are ruled out whatever runs on them. Callers must not alter it."""
    return _node_results(state, pod).excluded


def active_filters(state: ClusterState, pod: Candidate) -> list[Filter]:
    """Return the filters that bear on the pod, besides `unsuitable_nodes` and free resources."""
    return [it for it in registry.PLUGINS.dynamic_filters if it.is_active(state, pod)]


def is_filtered_by_pods(state: ClusterState, pod: Candidate) -> bool:
    """Whether other pods can keep it off a node in some other way than by using up resources."""
    active = active_filters(state, pod)
    return bool(active) and any(it.reads_pods for it in active)


def activates_a_filter(pod: Pod) -> bool:
    """Whether binding the pod can keep others off a node, though they have no rule of their own."""
    return any(it.is_activated_by(pod) for it in registry.PLUGINS.dynamic_filters)


def equivalence_key(state: ClusterState, pod: Candidate) -> Hashable:
    """Return a key that is equal only for pods that land alike in this state.

    Labels differ from job to job, so they are left out unless an active plugin may read them.
    """
    for each in registry.PLUGINS.dynamic_filters + registry.PLUGINS.dynamic_scorers:
        if each.is_active(state, pod):
            return pod.footprint, pod.constraints, tuple(pod.labels.items())
    return pod.footprint, pod.constraints


def scores(state: ClusterState, pod: Candidate, feasible: Mask) -> Vector:
    """Return the weighted sum of all scorers. At least one node must be feasible."""
    totals = np.zeros(len(state.nodes))
    for scorer in registry.PLUGINS.scorers:
        totals += scorer.weighted(state, pod, feasible)
    return totals


def failure_message(state: ClusterState, pod: Candidate) -> str:
    """Return kube-scheduler's message for a pod that has no feasible node.

    Each node counts under its first cause, or under every resource that it is short of.
    """
    if not state.nodes:
        return "no nodes available to schedule pods"
    opening = f"0/{len(state.nodes)} nodes are available:"
    counts: Counter[str] = Counter()
    undecided, short = state.nodes.all_nodes(), ~state.nodes.all_nodes()
    for cause, nodes in filter_nodes(state, pod):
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


def _active_scorers(state: ClusterState, pod: Candidate, by_node: _NodeResults) -> list[Scorer]:
    """Return the scorers that can sway the choice, and that no cache has counted."""
    dynamic = [it for it in registry.PLUGINS.dynamic_scorers if it.is_active(state, pod)]
    return [*by_node.normalized_scorers, *dynamic]


def _node_results(state: ClusterState, pod: Candidate) -> _NodeResults:
    key = _NodeResults, pod.constraints
    return state.nodes.cached(key, lambda: _run_node_plugins(state, pod))


def _run_node_plugins(state: ClusterState, pod: Candidate) -> _NodeResults:
    excluded = ~state.nodes.all_nodes()
    for node_filter in registry.PLUGINS.node_filters:
        for _, nodes in node_filter.run(state, pod):
            excluded |= nodes
    totals, normalized = np.where(excluded, ranking.INFEASIBLE, 0.0), []
    for scorer in registry.PLUGINS.node_scorers if state.nodes else ():
        if not scorer.is_normalized:
            totals += scorer.weighted(state, pod, ~excluded)
        elif scorer.is_active(state, pod):
            normalized.append(scorer)
    return _NodeResults(excluded, totals, tuple(normalized))
