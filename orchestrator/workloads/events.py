"""Reads a workload's events, and finds the cluster of each node that they remove."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from orchestrator.plan.simulation import node_pools
from orchestrator.spec import Config
from orchestrator.spec.config import DEFAULT_CLUSTER
from orchestrator.spec.fields import Line, Model, Seconds
from orchestrator.spec.messages import closest_match, suggest
from orchestrator.spec.validation import FaultCollector, InvalidValue
from orchestrator.workloads.snapshots import Snapshots, each_cluster
from simulator import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.replay import NodeLoss

_NEW_NODE = re.compile("(?P<pool>.+)-new-[1-9][0-9]*")


class _Event(Model):
    at: Seconds
    remove_node: Line
    cluster: Line | None = None


class _Nodes:
    """The names of a cluster's nodes, and of those that its pools may add."""

    def __init__(self, config: Config, cluster: Cluster) -> None:
        self._config, self._cluster = config, cluster

    def __contains__(self, name: str) -> bool:
        if name in self._cluster.state.nodes.rows:
            return True
        return (new_node := _NEW_NODE.fullmatch(name)) is not None and new_node[
            "pool"
        ] in self._pools

    def examples(self) -> list[str]:
        return [*self._cluster.state.nodes.rows, *(f"{pool}-new-1" for pool in self._pools)]

    @cached_property
    def _pools(self) -> list[str]:
        return [it.name for it in Autoscaler(self._cluster, node_pools(self._config)).statuses()]


def read_events(
    events: Iterable[Any], config: Config, snapshots: Snapshots, collector: FaultCollector
) -> Iterator[NodeLoss]:
    """Yield the loss that each item of `events` stands for, or record its faults."""
    clusters = {name: _Nodes(*it) for name, it in each_cluster(config, snapshots).items()}
    for index, content in enumerate(events):
        if event := collector.validate(_Event, content, ("events", index)):
            with collector.at("events", index, "cluster"):
                named = _named_by(event, clusters)
                with collector.at("events", index, "removeNode"):
                    cluster = _cluster_with(event.remove_node, named)
                    yield NodeLoss(event.at, event.remove_node, cluster)


def _named_by(event: _Event, clusters: dict[str, _Nodes]) -> dict[str, _Nodes]:
    if event.cluster is None:
        return clusters
    if named := {it: clusters[it] for it in clusters if event.cluster == (it or DEFAULT_CLUSTER)}:
        return named
    fix = "Remove it, or give `--config` a file that has `clusters`."
    problem = f"The config has no cluster named {event.cluster!r}."
    raise InvalidValue.of(problem, fix if "" in clusters else suggest(event.cluster, clusters))


def _cluster_with(node: str, clusters: dict[str, _Nodes]) -> str:
    found = [name for name, nodes in clusters.items() if node in nodes]
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"There is a node named {node!r} in each of {', '.join(found)}."
        raise InvalidValue.of(problem, f"Say which in this event, as with `cluster: {found[0]}`.")
    match = closest_match(node, [it for nodes in clusters.values() for it in nodes.examples()])
    fix = f"Did you mean `{match}`?" if match else "Name one that it has, or POOL-new-1."
    cluster, _, name = node.partition("/")
    if cluster and name and cluster in clusters:  # As a report prints it.
        fix = f"Write `cluster: {cluster}, removeNode: {name}`."
    of_cluster = "" if "" in clusters else f" of {' or '.join(clusters)}"
    raise InvalidValue.of(f"The snapshot{of_cluster} has no node named {node!r}.", fix)
