"""TaintToleration: NoSchedule and NoExecute taints exclude, PreferNoSchedule ones discourage."""

import numpy as np

from simulator.causes import UntoleratedTaint
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.taints import tolerated
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Exclusions, Score, normalize


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for taint, tainted in state.nodes.tainted().items():
        if taint.effect != "PreferNoSchedule" and not tolerated(taint, pod.constraints.tolerations):
            yield UntoleratedTaint(taint), tainted


def is_scorer_active(state: ClusterState, pod: Candidate) -> bool:
    return _untolerated_counts(state.nodes, pod.constraints) is not None


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    counts = _untolerated_counts(state.nodes, pod.constraints)
    return MAX_SCORE if counts is None else MAX_SCORE - normalize(counts, feasible)


@cached_on_table
def _untolerated_counts(nodes: NodeTable, pod: Constraints) -> Vector | None:
    """Count each node's untolerated PreferNoSchedule taints, or return None if no node has any."""
    masks = [
        tainted
        for taint, tainted in nodes.tainted().items()
        if taint.effect == "PreferNoSchedule" and not tolerated(taint, pod.tolerations)
    ]
    return np.sum(masks, axis=0, dtype=np.float64) if masks else None
