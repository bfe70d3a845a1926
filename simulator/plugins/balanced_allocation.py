"""NodeResourcesBalancedAllocation: a node is best if its cpu and memory fill up in step."""

import numpy as np

from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Score

# Converting a float would be a third of the cost of an operation on all nodes.
_ONE, _MAX_SCORE = np.array(1.0), np.array(MAX_SCORE)


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    """Score 100 less the standard deviation of the shares of cpu and memory that would be in use.

    For example, 50% and 10% score 80.
    """
    requests = pod.footprint.requests
    cpu, memory = requests.get("cpu", 0), requests.get("memory", 0)
    if not cpu and not memory:
        return 0.0
    # Two numbers deviate by half their difference.
    twice_cpu, twice_memory = _twice_allocatable(state.nodes)
    half_cpu = state.requested("cpu") + cpu
    half_cpu /= twice_cpu
    half_memory = state.requested("memory") + memory
    half_memory /= twice_memory
    if not (cpu and memory):  # Only then can a feasible node be overcommitted.
        half_cpu, half_memory = np.minimum(half_cpu, 0.5), np.minimum(half_memory, 0.5)
    balance: Vector = np.subtract(half_cpu, half_memory, half_cpu)
    np.subtract(_ONE, np.abs(balance, balance), balance)
    balance *= _MAX_SCORE
    return np.floor(balance, balance)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out `score` for the node in one row."""
    requests, allocatable = pod.footprint.requests, state.nodes.nodes[row].allocatable
    cpu, memory = requests.get("cpu", 0), requests.get("memory", 0)
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    if not cpu and not memory:
        return 0.0
    if all_cpu <= 0 or all_memory <= 0:
        return MAX_SCORE
    cpu = (state.totals["cpu"][row] + cpu) / all_cpu
    memory = (state.totals["memory"][row] + memory) / all_memory
    if cpu > 1.0 or memory > 1.0:
        cpu, memory = min(cpu, 1.0), min(memory, 1.0)
    return int((1.0 - abs((cpu - memory) * 0.5)) * MAX_SCORE)


@cached_on_table
def _twice_allocatable(nodes: NodeTable) -> tuple[Vector, Vector]:
    """Return that of cpu and of memory. Both are infinite if a node lacks one, so it scores 100."""
    cpu, memory = nodes.allocatable("cpu"), nodes.allocatable("memory")
    has_both = (cpu > 0) & (memory > 0)
    return np.where(has_both, 2 * cpu, np.inf), np.where(has_both, 2 * memory, np.inf)
