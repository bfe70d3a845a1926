"""NodeResourcesFit: the requests must fit, and the least allocated node is best."""

import functools
import operator
from typing import NamedTuple

import numpy as np

from simulator.causes import Insufficient
from simulator.model.footprint import NON_ZERO_CPU, NON_ZERO_MEMORY
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, MAX_SCORE_ARRAY, Exclusions


class SizeColumns(NamedTuple):
    """What the scorers of resources need of every node."""

    cpu: Vector
    memory: Vector
    cpu_divisor: Vector  # With 1 in place of 0, as has the next.
    memory_divisor: Vector
    weight_in_mean: Vector  # The mean omits what a node lacks.
    deviation_per_difference: Vector  # Half, as for any two numbers, or 0 if a node lacks one.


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
    columns, (cpu, memory) = size_columns(state.nodes), pod.footprint.scored
    left = _percent_left(columns.cpu - state.requested(NON_ZERO_CPU), cpu, columns.cpu_divisor)
    free = columns.memory - state.requested(NON_ZERO_MEMORY)
    left += _percent_left(free, memory, columns.memory_divisor)
    left *= columns.weight_in_mean
    return np.floor(left, left)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out `score` for the node in one row."""
    allocatable, (cpu, memory) = state.nodes.nodes[row].allocatable, pod.footprint.scored
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    cpu = all_cpu - state.totals[NON_ZERO_CPU][row] - cpu
    memory = all_memory - state.totals[NON_ZERO_MEMORY][row] - memory
    left = int(cpu * MAX_SCORE / all_cpu) if cpu > 0 else 0
    left += int(memory * MAX_SCORE / all_memory) if memory > 0 else 0
    return left // 2 if all_cpu > 0 and all_memory > 0 else left


@cached_on_table
def size_columns(nodes: NodeTable) -> SizeColumns:
    cpu, memory = nodes.allocatable("cpu"), nodes.allocatable("memory")
    has_both = (cpu > 0) & (memory > 0)
    divisors = np.maximum(cpu, 1.0), np.maximum(memory, 1.0)
    mean, deviation = np.where(has_both, 0.5, 1.0), np.where(has_both, 0.5, 0.0)
    return SizeColumns(cpu, memory, *divisors, mean, deviation)


def _percent_left(free: Vector, amount: float, divisor: Vector) -> Vector:
    """Work in place on `free`."""
    free -= amount
    free *= MAX_SCORE_ARRAY
    free /= divisor
    if free[free.argmin()] < 0:  # Rare, and asking costs a third as much as clipping.
        np.maximum(free, 0.0, out=free)
    return np.floor(free, free)
