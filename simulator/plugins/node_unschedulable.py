"""NodeUnschedulable: a cordoned node takes only the pods that tolerate the cordon."""

from simulator.causes import Cordoned
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable, remembered
from simulator.model.taints import CORDON, tolerated
from simulator.model.types import Mask
from simulator.plugins.base import Vetoes


def vetoes(nodes: NodeTable, pod: Constraints) -> Vetoes:
    if not tolerated(CORDON, pod.tolerations):
        yield Cordoned(), _cordoned(nodes)


@remembered
def _cordoned(nodes: NodeTable) -> Mask:
    return nodes.where(lambda node: node.is_cordoned)
