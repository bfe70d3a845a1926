"""NodeResourcesFit: the requests must fit, and the least allocated node is best."""

import functools
import operator

import numpy as np

from simulator.causes import Insufficient
from simulator.model.footprint import PADDED_CPU, PADDED_MEMORY
from simulator.model.node_table import NodeTable, remembered
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Vetoes


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    for resource, amount in pod.footprint.requests.items():
        yield Insufficient(resource), state.free(resource) < amount


def short_nodes(state: ClusterState, pod: Candidate) -> Mask:
    """The nodes with any veto."""
    requests = pod.footprint.requests.items()
    return functools.reduce(operator.ior, [state.free(name) < n for name, n in requests])


def fits_on(state: ClusterState, pod: Candidate, row: int) -> bool:
    allocatable = state.nodes.nodes[row].allocatable
    for resource, amount in pod.footprint.requests.items():
        if allocatable.get(resource, 0) - state.totals[resource][row] < amount:
            return False
    return True


def score(state: ClusterState, pod: Candidate) -> Vector:
    """The mean of the percentages of cpu and of memory that would be left, each rounded down."""
    cpu, memory = pod.footprint.scored
    left = _percent_left(state, "cpu", PADDED_CPU, cpu)
    left += _percent_left(state, "memory", PADDED_MEMORY, memory)
    left *= _weight_in_mean(state.nodes)
    return np.floor(left, out=left)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    allocatable, (cpu, memory) = state.nodes.nodes[row].allocatable, pod.footprint.scored
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    cpu = all_cpu - state.totals[PADDED_CPU][row] - cpu
    memory = all_memory - state.totals[PADDED_MEMORY][row] - memory
    left = int(cpu * MAX_SCORE / all_cpu) if cpu > 0 else 0
    left += int(memory * MAX_SCORE / all_memory) if memory > 0 else 0
    return left // 2 if all_cpu > 0 and all_memory > 0 else left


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
