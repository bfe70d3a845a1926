"""How nodes rank for a pod by their resources alone, kept up to date a node at a time.

A node's points depend on no other node, so binding a pod changes one entry.
"""

import numpy as np

from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Vector
from simulator.plugins import balanced_allocation, node_resources_fit

NO_PLACE = -np.inf
_MOST_RANKINGS = 64


def points(state: ClusterState, pod: Candidate) -> Vector:
    """The two resource scores summed, or NO_PLACE without room. Callers must not alter it."""
    ranking, seen = state.rankings.get(pod.footprint, (None, 0))
    behind = len(state.touched) - seen
    # Beyond this many nodes, array operations on all of them cost less.
    if ranking is None or behind > 12 + len(ranking) // 128:
        if len(state.rankings) >= _MOST_RANKINGS:
            state.rankings.clear()
        ranking = _of_all(state, pod)
    elif behind:
        ranking = ranking.copy()  # Copies of the cluster share it.
        for row in set(state.touched[seen:]):
            ranking[row] = of_one(state, pod, row)
    state.rankings[pod.footprint] = ranking, len(state.touched)
    return ranking


def _of_all(state: ClusterState, pod: Candidate) -> Vector:
    ranking = node_resources_fit.score(state, pod) + balanced_allocation.score(state, pod)
    ranking[node_resources_fit.short_nodes(state, pod)] = NO_PLACE
    return ranking


def of_one(state: ClusterState, pod: Candidate, row: int) -> float:
    if not node_resources_fit.fits_on(state, pod, row):
        return NO_PLACE
    fit = node_resources_fit.score_on(state, pod, row)
    return fit + balanced_allocation.score_on(state, pod, row)
