"""ImageLocality: a node is better if it has already pulled the pod's images."""

import numpy as np

from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, remembered
from simulator.plugins.base import MAX_SCORE, Score

_LEAST_BYTES = 23 * 2**20
_MOST_BYTES_PER_CONTAINER = 1000 * 2**20


def score(nodes: NodeTable, pod: Constraints) -> Score:
    return _score(nodes, pod.images)


@remembered
def _score(nodes: NodeTable, images: tuple[str, ...]) -> Score:
    saved = np.zeros(len(nodes))
    for image in images:
        name = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
        sizes = np.array([node.image_sizes.get(name, 0) for node in nodes.nodes], np.float64)
        # An image on few nodes counts for less, or those few would draw every pod.
        saved += np.floor(sizes * (np.count_nonzero(sizes) / len(nodes)))
    if not saved.any():
        return 0.0
    most = _MOST_BYTES_PER_CONTAINER * len(images)
    above_least = np.clip(saved, _LEAST_BYTES, most) - _LEAST_BYTES
    return np.floor(MAX_SCORE * above_least / (most - _LEAST_BYTES))
