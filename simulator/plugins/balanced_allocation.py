"""NodeResourcesBalancedAllocation: a node is best if its cpu and memory fill up in step."""

import numpy as np

from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import MAX_SCORE, Score
from simulator.plugins.node_resources_fit import divisor, has_cpu_and_memory


def score(state: ClusterState, pod: Candidate, feasible: Mask) -> Score:
    """Score 100 less the standard deviation of the shares of cpu and memory that would be in use.

    For example, 50% and 10% score 80.
    """
    requests = pod.footprint.requests
    cpu, memory = requests.get("cpu", 0), requests.get("memory", 0)
    if not cpu and not memory:
        return 0.0
    deviation = _share(state, "cpu", cpu)
    deviation -= _share(state, "memory", memory)
    deviation *= _deviation_per_difference(state.nodes)
    balance: Vector = 1.0 - np.abs(deviation, out=deviation)
    balance *= MAX_SCORE
    return np.floor(balance, out=balance)


def score_on(state: ClusterState, pod: Candidate, row: int) -> float:
    """Work out `score` for the node in one row."""
    requests, allocatable = pod.footprint.requests, state.nodes.nodes[row].allocatable
    cpu, memory = requests.get("cpu", 0), requests.get("memory", 0)
    all_cpu, all_memory = allocatable.get("cpu", 0), allocatable.get("memory", 0)
    if not cpu and not memory:
        return 0.0
    if all_cpu <= 0 or all_memory <= 0:
        return MAX_SCORE
    cpu = min((state.totals["cpu"][row] + cpu) / all_cpu, 1.0)
    memory = min((state.totals["memory"][row] + memory) / all_memory, 1.0)
    return int((1.0 - abs((cpu - memory) * 0.5)) * MAX_SCORE)


def _share(state: ClusterState, resource: str, amount: float) -> Vector:
    share = state.requested(resource) + amount
    share /= divisor(state.nodes, resource)
    # A feasible node can be overcommitted only in what the pod does not request.
    return share if amount else np.minimum(share, 1.0)


@cached_on_table
def _deviation_per_difference(nodes: NodeTable) -> Vector:
    """Return 0.5, as two numbers deviate by half their difference, or 0 if a node lacks one."""
    return np.where(has_cpu_and_memory(nodes), 0.5, 0.0)
