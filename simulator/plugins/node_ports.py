"""NodePorts: two pods on a node cannot hold the same host port."""

from simulator.causes import PortTaken
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.plugins.base import Vetoes


def vetoes(state: ClusterState, pod: Candidate) -> Vetoes:
    for wanted in pod.footprint.ports:
        for held in state.ports:
            if wanted.clashes_with(held):
                yield PortTaken(wanted), state.tally(held) > 0
