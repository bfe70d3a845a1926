"""NodeName: a pod that names its node can go nowhere else."""

from simulator.causes import OtherNodeName
from simulator.model.constraints import Constraints
from simulator.model.node_table import NodeTable
from simulator.plugins.base import Vetoes


def vetoes(nodes: NodeTable, pod: Constraints) -> Vetoes:
    if pod.node_name is not None:
        yield OtherNodeName(pod.node_name), ~nodes.named([pod.node_name])
