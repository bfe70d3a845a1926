"""The metrics of a config's `clusters`."""

from __future__ import annotations

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge

from orchestrator.status import ClusterStatus


class ClusterMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"berth_cluster_{name}", text, ["cluster", *labels], registry=registry)

        self._up = gauge("up", "1 while a cluster answers this replica.")
        self._drained = gauge("drained", "1 while a cluster is drained or lost.")
        self._jobs = gauge("jobs", "A cluster's live jobs.")
        self._leftovers = gauge("leftovers", "Lost attempts that have yet to be removed there.")
        self._nodes = gauge("nodes", "A cluster's nodes.")
        self._allocatable = gauge(
            "allocatable", "What a cluster's nodes have for pods.", "resource"
        )
        self._requested = gauge("requested", "What all pods there request.", "resource")
        self.attempts = Counter(
            "berth_cluster_attempts", "Attempts that began there.", ["cluster"], registry=registry
        )

    def describe(self, clusters: Iterable[ClusterStatus]) -> None:
        for each in vars(self).values():
            if isinstance(each, Gauge):
                each.clear()
        for it in clusters:
            self.attempts.labels(it.name)  # A rate needs the first 0.
            self._up.labels(it.name).set(it.reachable)
            self._drained.labels(it.name).set(it.drained)
            self._jobs.labels(it.name).set(it.running)
            self._leftovers.labels(it.name).set(it.leftovers)
            if it.nodes is not None:
                self._nodes.labels(it.name).set(it.nodes)
            for resource, amount in it.allocatable.items():
                self._allocatable.labels(it.name, resource).set(amount)
                self._requested.labels(it.name, resource).set(it.requested[resource])
