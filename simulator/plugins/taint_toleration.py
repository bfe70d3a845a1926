"""TaintToleration: NoSchedule and NoExecute taints exclude, PreferNoSchedule ones discourage."""

import numpy as np

from simulator.causes import UntoleratedTaint
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.taints import tolerated
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Score, Vetoes, share_of_best


def vetoes(nodes: NodeTable, pod: Constraints) -> Vetoes:
    for taint, tainted in nodes.tainted().items():
        if taint.effect != "PreferNoSchedule" and not tolerated(taint, pod.tolerations):
            yield UntoleratedTaint(taint), tainted


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    counts = discouragements(state.nodes, pod.constraints)
    return MAX_SCORE if counts is None else MAX_SCORE - share_of_best(counts, feasible)


@remembered
def discouragements(nodes: NodeTable, pod: Constraints) -> Vector | None:
    masks = [
        tainted
        for taint, tainted in nodes.tainted().items()
        if taint.effect == "PreferNoSchedule" and not tolerated(taint, pod.tolerations)
    ]
    return np.sum(masks, axis=0, dtype=np.float64) if masks else None
