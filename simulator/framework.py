"""One scheduling cycle: runs the registry's filters and scorers for a pod.

`evaluate` runs them all, as kube-scheduler does. The other functions give the same answers sooner,
by caching or skipping what each plugin's declaration allows.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator import ranking
from simulator.causes import NotNamed
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins import node_resources_fit, registry
from simulator.plugins.base import Exclusions, Filter, Scorer
from simulator.volume_causes import UnusableClaim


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
            np.putmask(totals, nodes, ranking.INFEASIBLE)
    if scorers := _active_scorers(state, pod, by_node):
        totals[node_resources_fit.insufficient_nodes(state, pod)] = ranking.INFEASIBLE
        feasible = totals >= 0
        if not feasible.any():
            return None
        for scorer in scorers:
            totals += scorer.weighted(state, pod, feasible)
    row = _best_row_with_room(state, pod, totals)
    return None if row is None else state.nodes.names[row]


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
    while (row := _best_row_with_room(state, pod, totals)) is not None:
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


def excluded_by(filters: Iterable[Filter], state: ClusterState, pod: Candidate) -> Mask:
    """Return the nodes that any of the filters rules out."""
    excluded = ~state.nodes.all_nodes()
    for each in filters:
        for _, nodes in each.run(state, pod):
            excluded |= nodes
    return excluded


def assured_nodes(state: ClusterState, pod: Candidate) -> int:
    """Return how many pods must be bound, at the least, before this one can lack a node.

    It holds wherever they go, so long as none of them has an answer of zero itself.
    """
    short = node_resources_fit.insufficient_nodes(state, pod)
    groups = [~(short | unsuitable_nodes(state, pod))]
    for active in active_filters(state, pod):
        groups = [group & it for it in active.open_groups(state, pod) for group in groups]
    return int(min(map(np.count_nonzero, groups), default=0))


def unsuitable_nodes(state: ClusterState, pod: Candidate) -> Mask:
    """Return the nodes that are ruled out whatever runs on them. Callers must not alter it."""
    return _node_results(state, pod).excluded


def active_filters(state: ClusterState, pod: Candidate) -> list[Filter]:
    """Return the filters that bear on the pod, besides `unsuitable_nodes` and free resources."""
    plugins = registry.PLUGINS
    filters = plugins.dynamic_filters if pod.volumes else plugins.filters_without_volumes
    active = []
    for each in filters:  # A comprehension costs a call, and this runs for every pod.
        if each.is_active(state, pod):
            active.append(each)
    return active


def is_filtered_by_pods(state: ClusterState, pod: Candidate) -> bool:
    """Whether other pods can keep it off a node in some other way than by using up resources."""
    active = active_filters(state, pod)
    return bool(active) and any(it.reads_pods for it in active)


def equivalence_key(state: ClusterState, pod: Candidate) -> Hashable:
    """Return a key that is equal only for pods that land alike in this state.

    Labels differ from job to job, so they are left out unless an active plugin may read them.
    """
    plugins = registry.PLUGINS
    for each in plugins.filters_without_volumes + plugins.scorers_without_volumes:
        if each.is_active(state, pod):
            return pod.footprint, pod.constraints, pod.volumes, tuple(pod.labels.items())
    return pod.footprint, pod.constraints, pod.volumes


def scores(state: ClusterState, pod: Candidate, feasible: Mask) -> Vector:
    """Return the weighted sum of all scorers. At least one node must be feasible."""
    totals = np.zeros(len(state.nodes))
    for scorer in registry.PLUGINS.scorers:
        totals += scorer.weighted(state, pod, feasible)
    return totals


def failure_message(state: ClusterState, pod: Candidate) -> str:
    """Return kube-scheduler's message for a pod that has no feasible node.

    Each node counts under its first cause, or under all those of a filter that reports them all.
    """
    if not state.nodes:
        return "no nodes available to schedule pods"
    opening = f"0/{len(state.nodes)} nodes are available:"
    counts: Counter[str] = Counter()
    undecided = state.nodes.all_nodes()
    for each in registry.PLUGINS.filters:
        blamed: dict[str, Mask] = {}
        reached = undecided.copy() if each.reports_every_cause else undecided
        for cause, nodes in each.run(state, pod):
            if isinstance(cause, NotNamed) and not cause.names:
                return f"{opening} pod affinity terms conflict."
            if isinstance(cause, UnusableClaim):
                return f"{opening} {cause.message}."
            blamed[cause.message] = blamed.get(cause.message, False) | (nodes & reached)
            undecided &= ~nodes
        counts.update({message: int(np.count_nonzero(it)) for message, it in blamed.items()})
    parts = sorted(f"{count} {message}" for message, count in counts.items() if count)
    return f"{opening} {', '.join(parts)}."


def _best_row_with_room(state: ClusterState, pod: Candidate, totals: Vector) -> int | None:
    """Return the row with the top total of those where the requests fit. It may alter `totals`."""
    row = int(totals.argmax())
    # The top node is among the emptiest, so the others seldom have to be asked.
    if not node_resources_fit.fits_on(state, pod, row):
        totals[node_resources_fit.insufficient_nodes(state, pod)] = ranking.INFEASIBLE
        row = int(totals.argmax())
    return row if totals[row] >= 0 else None


def _active_scorers(state: ClusterState, pod: Candidate, by_node: _NodeResults) -> list[Scorer]:
    """Return the scorers that can sway the choice, and that no cache has counted."""
    plugins = registry.PLUGINS
    scorers = plugins.dynamic_scorers if pod.volumes else plugins.scorers_without_volumes
    active = list(by_node.normalized_scorers)
    for scorer in scorers:
        if scorer.is_active(state, pod):
            active.append(scorer)
    return active


def _node_results(state: ClusterState, pod: Candidate) -> _NodeResults:
    key = _NodeResults, pod.constraints
    known: _NodeResults | None = state.nodes.cache.get(key)
    return known or state.nodes.cached(key, lambda: _run_node_plugins(state, pod))


def _run_node_plugins(state: ClusterState, pod: Candidate) -> _NodeResults:
    excluded = excluded_by(registry.PLUGINS.node_filters, state, pod)
    totals, normalized = np.where(excluded, ranking.INFEASIBLE, 0.0), []
    for scorer in registry.PLUGINS.node_scorers if state.nodes else ():
        if not scorer.is_normalized:
            totals += scorer.weighted(state, pod, ~excluded)
        elif scorer.is_active(state, pod):
            normalized.append(scorer)
    return _NodeResults(excluded, totals, tuple(normalized))
