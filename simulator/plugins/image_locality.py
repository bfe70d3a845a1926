"""ImageLocality: a node is better if it has already pulled the pod's images."""

import numpy as np

from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask
from simulator.plugins.base import MAX_SCORE, Score

_MIN_BYTES = 23 * 2**20
_MAX_BYTES_PER_CONTAINER = 1000 * 2**20


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    return _score(state.nodes, pod.constraints.images)


@cached_on_table
def _score(nodes: NodeTable, images: tuple[str, ...]) -> Score:
    saved = np.zeros(len(nodes))
    for image in images:
        name = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
        sizes = np.array([node.image_sizes.get(name, 0) for node in nodes.nodes], np.float64)
        # An image on few nodes counts for less, or those few would draw every pod.
        saved += np.floor(sizes * (np.count_nonzero(sizes) / len(nodes)))
    if not saved.any():
        return 0.0
    most = _MAX_BYTES_PER_CONTAINER * len(images)
    above_least = np.clip(saved, _MIN_BYTES, most) - _MIN_BYTES
    return np.floor(MAX_SCORE * above_least / (most - _MIN_BYTES))
