"""Adds a node to a cluster, or removes one, together with its pods."""

from collections.abc import Iterable

from simulator.cluster import Cluster
from simulator.model.node import Node
from simulator.model.pod import Pod


def add_node(cluster: Cluster, node: Node, daemons: Iterable[Pod]) -> None:
    """Add a pool's new node, with its DaemonSet pods."""
    cluster.add_nodes([node])
    for pod in daemons:
        cluster.add_pod(pod)


def remove_node(cluster: Cluster, node: str) -> tuple[Pod, ...]:
    """Remove a node and its pods, and return the pods."""
    pods = cluster.state.pods_on(node)
    # The node goes first, so that its group's shape is remembered with its DaemonSet pods.
    cluster.remove({"kind": "Node", "metadata": {"name": node}})
    for pod in pods:
        cluster.remove_pod(pod.namespace, pod.name)
    return pods
