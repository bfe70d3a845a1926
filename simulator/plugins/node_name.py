"""NodeName: a pod that names its node can go nowhere else."""

from simulator.causes import OtherNodeName
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.plugins.base import Exclusions


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    if pod.constraints.node_name is not None:
        yield (
            OtherNodeName(pod.constraints.node_name),
            ~state.nodes.named([pod.constraints.node_name]),
        )
