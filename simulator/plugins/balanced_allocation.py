"""NodeResourcesBalancedAllocation: a node is best if its cpu and memory fill up in step."""

import numpy as np

from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, MAX_SCORE_ARRAY, Score
from simulator.plugins.node_resources_fit import size_columns

_ONE = np.array(1.0)


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    """Score 100 less the standard deviation of the shares of cpu and memory that would be in use.

    For example, 50% and 10% score 80.
    """
    requests = pod.footprint.requests
    cpu, memory = requests.get("cpu", 0), requests.get("memory", 0)
    if not cpu and not memory:
        return 0.0
    columns = size_columns(state.nodes)
    balance = _share(state.requested("cpu"), cpu, columns.cpu_divisor)
    balance -= _share(state.requested("memory"), memory, columns.memory_divisor)
    balance *= columns.deviation_per_difference
    np.subtract(_ONE, np.abs(balance, balance), balance)
    balance *= MAX_SCORE_ARRAY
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


def _share(requested: Vector, amount: float, divisor: Vector) -> Vector:
    share = requested + amount
    share /= divisor
    # A feasible node can be overcommitted only in what the pod does not request.
    return share if amount else np.minimum(share, 1.0)
