"""NodeResourcesFit: the requests must fit, and the least allocated node is best."""

import numpy as np

from simulator.causes import Insufficient
from simulator.model.footprint import PADDED_CPU, PADDED_MEMORY
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Score, Vetoes


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    for resource, amount in pod.footprint.requests.items():
        yield Insufficient(resource), state.free(resource) < amount


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    """The mean of the percentages of cpu and of memory that would be left, each rounded down."""
    cpu, memory = pod.footprint.scored
    left = _percent_left(state, "cpu", PADDED_CPU, cpu)
    left += _percent_left(state, "memory", PADDED_MEMORY, memory)
    left *= _weight_in_mean(state.nodes)
    return np.floor(left, out=left)


def _percent_left(state: ClusterState, resource: str, tallied_as: str, amount: float) -> Vector:
    left = state.nodes.allocatable(resource) - state.requested(tallied_as)
    left -= amount
    left *= MAX_SCORE
    left /= divisor(state.nodes, resource)
    return np.floor(np.maximum(left, 0.0, out=left), out=left)


@remembered
def divisor(nodes: NodeTable, resource: str) -> Vector:
    """What is allocatable, made safe to divide by."""
    return np.maximum(nodes.allocatable(resource), 1.0)


@remembered
def has_cpu_and_memory(nodes: NodeTable) -> Mask:
    return (nodes.allocatable("cpu") > 0) & (nodes.allocatable("memory") > 0)


@remembered
def _weight_in_mean(nodes: NodeTable) -> Vector:
    return np.where(has_cpu_and_memory(nodes), 0.5, 1.0)  # What a node lacks is left out.
