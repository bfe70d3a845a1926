"""The autoscalers in virtual time: they request nodes for pending pods, and those come later."""

import functools
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from simulator.cluster import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.model.node import Node
from simulator.model.pod import Pod
from simulator.replay.clock import Clock
from simulator.replay.node_changes import add_node
from simulator.replay.scenario import Settings
from simulator.replay.virtual_pod import VirtualPod

# Without it, a pod that never takes the node that it is given could have one after another.
_MAX_REQUESTS_PER_POD = 100


class _Incoming(NamedTuple):
    node: Node
    daemons: tuple[Pod, ...]
    due: float


class ScaleUp:
    """The nodes that are on their way. Each joins `cluster` just before `on_ready` is called."""

    def __init__(
        self, cluster: Cluster, settings: Settings, clock: Clock, on_ready: Callable[[Node], None]
    ) -> None:
        self._cluster, self._clock, self._on_ready = cluster, clock, on_ready
        self._pools, self._delay = settings.pools, settings.node_delay
        self._incoming: dict[str, _Incoming] = {}

    def request(self, pending: Iterable[Collection[VirtualPod]]) -> None:
        """Request nodes for the pods that won't fit on those on their way. Each group is alike."""
        if not Autoscaler(self._cluster, self._pools).can_grow:
            return
        future = self._cluster.copy()
        future.state.add_nodes(it.node for it in self._incoming.values())
        for incoming in self._incoming.values():
            for daemon in incoming.daemons:
                future.state.add_pod(daemon)
        for pods in pending:
            for index, pod in enumerate(pods):
                if pod.is_refused(future):
                    break
                if not (node := pod.bind(future)):
                    if not (grown := self._request_node(future, pod, len(pods) - index)):
                        break
                    future, node = grown, pod.bind(grown)
                if node in self._incoming:
                    pod.node_due = self._incoming[node].due

    def _request_node(self, future: Cluster, pod: VirtualPod, count: int) -> Cluster | None:
        """Request a node for the first of `count` such pods, and return `future` with that node."""
        if pod.nodes_requested >= _MAX_REQUESTS_PER_POD:
            return None
        if future.policies.quotas:  # No node is sized for pods that can't be created.
            count = min(count, future.policies.allowance(future.state, pod.candidate).pods)
        if grown := Autoscaler(future, self._pools).grown_for(pod.candidate, count):
            pod.nodes_requested += 1
            node = grown.nodes[-1]
            timer = self._clock.after(self._delay, functools.partial(self._ready, node.name))
            self._incoming[node.name] = _Incoming(node, grown.state.pods_on(node.name), timer.at)
        return grown

    def _ready(self, name: str) -> None:
        node, daemons, _ = self._incoming.pop(name)
        add_node(self._cluster, node, daemons)
        self._on_ready(node)
