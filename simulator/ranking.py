"""Caches each node's resource scores for a pod, and updates them one node at a time.

These scores depend on no other node, so binding a pod changes only one entry.
"""

import numpy as np

from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Vector
from simulator.plugins import registry

INFEASIBLE = -np.inf
"""The score of a node that is ruled out. Adding other scores to it does not change it."""
_MAX_RANKINGS = 64


def resource_scores(state: ClusterState, pod: Candidate) -> Vector:
    """Return each node's sum of resource scores. Callers must not alter it.

    An entry has no meaning where the pod's requests don't fit.
    """
    ranking, seen = state.rankings.get(pod.footprint, (None, 0))
    changes = len(state.changed_rows) - seen
    # Beyond this many changes, array operations on all nodes cost less than rescoring each.
    if ranking is None or changes > 8 + len(ranking) // 256:
        if len(state.rankings) >= _MAX_RANKINGS:
            state.rankings.clear()
        ranking = _score_all(state, pod)
    elif changes:
        ranking = ranking.copy()  # Copies of the cluster share it.
        for row in set(state.changed_rows[seen:]):
            ranking[row] = score_on(state, pod, row)
    state.rankings[pod.footprint] = ranking, len(state.changed_rows)
    return ranking


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out one entry of `resource_scores` afresh."""
    total = 0.0
    for scorer, run_on_node in registry.PLUGINS.ranked_scorers.items():
        total += scorer.weight * run_on_node(state, pod, row)
    return total


def _score_all(state: ClusterState, pod: Candidate) -> Vector:
    every_node = state.nodes.every_node
    ranking = np.zeros(len(every_node))
    for scorer in registry.PLUGINS.ranked_scorers:
        ranking += scorer.weighted(state, pod, every_node)
    return ranking
