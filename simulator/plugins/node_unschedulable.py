"""NodeUnschedulable: a cordoned node takes only the pods that tolerate the cordon."""

from simulator.causes import Cordoned
from simulator.model.node_table import NodeTable, cached_on_table
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.taints import CORDON, tolerated
from simulator.model.types import Mask
from simulator.plugins.base import Exclusions


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    if not tolerated(CORDON, pod.constraints.tolerations):
        yield Cordoned(), _cordoned(state.nodes)


@cached_on_table
def _cordoned(nodes: NodeTable) -> Mask:
    return nodes.where(lambda node: node.is_cordoned)
