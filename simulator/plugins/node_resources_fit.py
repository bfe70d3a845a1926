"""NodeResourcesFit: the requests must fit, and the least allocated node is best."""

import functools
import operator

import numpy as np

from simulator.causes import Insufficient
from simulator.model.footprint import NON_ZERO_CPU, NON_ZERO_MEMORY
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Exclusions


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for resource, amount in pod.footprint.requests.items():
        yield Insufficient(resource), state.free(resource) < amount


def insufficient_nodes(state: ClusterState, pod: Candidate) -> Mask:
    """Return the nodes that are short of any resource that the pod requests."""
    requests = pod.footprint.requests.items()
    return functools.reduce(operator.ior, [state.free(name) < n for name, n in requests])


def fits_on(state: ClusterState, pod: Candidate, row: int) -> bool:
    """Whether the node in one row has enough of every resource free."""
    allocatable = state.nodes.nodes[row].allocatable
    for resource, amount in pod.footprint.requests.items():
        if allocatable.get(resource, 0) - state.totals[resource][row] < amount:
            return False
    return True


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Vector:
    """Score the mean of the percentages of cpu and memory that would be left, each rounded down."""
    cpu, memory = pod.footprint.scored
    left = _percent_left(state, "cpu", NON_ZERO_CPU, cpu)
    left += _percent_left(state, "memory", NON_ZERO_MEMORY, memory)
    left *= _weight_in_mean(state.nodes)
    return np.floor(left, out=left)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out `score` for the node in one row."""
    allocatable, (cpu, memory) = state.nodes.nodes[row].allocatable, pod.footprint.scored
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    cpu = all_cpu - state.totals[NON_ZERO_CPU][row] - cpu
    memory = all_memory - state.totals[NON_ZERO_MEMORY][row] - memory
    left = int(cpu * MAX_SCORE / all_cpu) if cpu > 0 else 0
    left += int(memory * MAX_SCORE / all_memory) if memory > 0 else 0
    return left // 2 if all_cpu > 0 and all_memory > 0 else left


def _percent_left(state: ClusterState, resource: str, counted_as: str, amount: float) -> Vector:
    left = state.nodes.allocatable(resource) - state.requested(counted_as)
    left -= amount
    left *= MAX_SCORE
    left /= divisor(state.nodes, resource)
    return np.floor(np.maximum(left, 0.0, out=left), out=left)


@cached_on_table
def divisor(nodes: NodeTable, resource: str) -> Vector:
    """Return what is allocatable, with 1 in place of 0 so that it is safe to divide by."""
    return np.maximum(nodes.allocatable(resource), 1.0)


@cached_on_table
def has_cpu_and_memory(nodes: NodeTable) -> Mask:
    return (nodes.allocatable("cpu") > 0) & (nodes.allocatable("memory") > 0)


@cached_on_table
def _weight_in_mean(nodes: NodeTable) -> Vector:
    return np.where(has_cpu_and_memory(nodes), 0.5, 1.0)  # The mean omits what a node lacks.
