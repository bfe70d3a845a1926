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
from simulator.plugins.base import MAX_SCORE, Exclusions


class _Columns(NamedTuple):
    """What `score` needs of every node."""

    cpu: Vector  # Times 100, as is the next.
    memory: Vector
    cpu_divisor: Vector  # What is allocatable, with 1 in place of 0.
    memory_divisor: Vector
    full_score: Vector  # 100 for each of the two that the node has.
    weight_in_mean: Vector  # The mean omits what a node lacks.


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
    columns, (cpu, memory) = _columns(state.nodes), pod.footprint.scored
    used = _percent(state.requested(NON_ZERO_CPU) + cpu, columns.cpu, columns.cpu_divisor)
    requested = state.requested(NON_ZERO_MEMORY) + memory
    used += _percent(requested, columns.memory, columns.memory_divisor)
    left: Vector = np.subtract(columns.full_score, used, used)
    left *= columns.weight_in_mean
    return np.floor(left, left)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out `score` for the node in one row."""
    allocatable, (cpu, memory) = state.nodes.nodes[row].allocatable, pod.footprint.scored
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    cpu = MAX_SCORE * all_cpu - state.totals[NON_ZERO_CPU][row] - cpu
    memory = MAX_SCORE * all_memory - state.totals[NON_ZERO_MEMORY][row] - memory
    left = int(cpu / all_cpu) if cpu > 0 else 0
    left += int(memory / all_memory) if memory > 0 else 0
    return left // 2 if all_cpu > 0 and all_memory > 0 else left


def _percent(requested: Vector, most: Vector, divisor: Vector) -> Vector:
    """Turn `requested`, in place, into a percentage that is rounded up."""
    np.minimum(requested, most, out=requested)
    requested /= divisor
    return np.ceil(requested, requested)


@cached_on_table
def _columns(nodes: NodeTable) -> _Columns:
    cpu, memory = nodes.allocatable("cpu"), nodes.allocatable("memory")
    kinds = np.sign(cpu) + np.sign(memory)
    return _Columns(
        MAX_SCORE * cpu,
        MAX_SCORE * memory,
        np.maximum(cpu, 1.0),
        np.maximum(memory, 1.0),
        MAX_SCORE * kinds,
        1.0 / np.maximum(kinds, 1.0),
    )
