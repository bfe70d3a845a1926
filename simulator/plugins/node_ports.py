"""NodePorts: two pods on a node cannot hold the same host port."""

from simulator.causes import PortTaken
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Mask, Vector
from simulator.plugins.base import Exclusions, passing


def is_filter_active(state: ClusterState, pod: Candidate) -> bool:
    return bool(pod.footprint.ports)


def filter_nodes(state: ClusterState, pod: Candidate) -> Exclusions:
    for wanted in pod.footprint.ports:
        for held in state.ports:
            if wanted.clashes_with(held):
                yield PortTaken(wanted), state.count_pods(held) > 0


def open_groups(state: ClusterState, pod: Candidate) -> list[Mask]:
    return [passing(state, filter_nodes(state, pod))]


def capacity(state: ClusterState, pod: Candidate, room: Vector) -> float:
    return float((room > 0).sum())
