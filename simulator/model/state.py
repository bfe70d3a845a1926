"""Which pods are on which nodes, with running totals that make filters and scorers cheap."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from simulator.model.affinity import AffinityTerm
from simulator.model.copy_on_write import CopyOnWriteDict
from simulator.model.footprint import Footprint, HostPort
from simulator.model.journal import Checkpoint, Journal
from simulator.model.listing import Listing
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, get_or_compute
from simulator.model.pod import Pod, PodKey
from simulator.model.pod_counts import Criterion, PodCounts
from simulator.model.pod_volumes import PodVolumes, UseKey
from simulator.model.selector_index import SelectorIndex
from simulator.model.storage import Storage
from simulator.model.totals import Totals
from simulator.model.types import Labels, Vector

AUTOSCALER_NAME = re.compile("cluster-?autoscaler|karpenter")
_MAX_CHANGED_ROWS = 512

K = TypeVar("K")
T = TypeVar("T")
Priority: TypeAlias = tuple[int | None, str | None]  # `priority` and `priorityClassName`.
Measure: TypeAlias = Callable[[Footprint, bool], Mapping[str, int]]
"""What a pod adds to some sums, given its footprint and whether it is simulated."""


class ClusterState:
    """The nodes, pods and storage that plugins read.

    A pod may name a node that is not there, since pods and nodes are watched separately.
    """

    def __init__(self, nodes: NodeTable) -> None:
        self.nodes = nodes
        self.pods = CopyOnWriteDict[PodKey, Pod]()
        self.totals = Totals(len(nodes))
        self.namespaces: dict[str, Labels] = {}
        self.listing = Listing()
        self.storage = Storage()
        # How many pods there are, by footprint and by whether they are simulated.
        self.footprint_counts = CopyOnWriteDict[tuple[Footprint, bool], int]()
        self.priorities: dict[Priority, int] = {}
        self.ports: dict[HostPort, int] = {}
        self.autoscaler_pods: dict[PodKey, int] = {}
        self.cache: dict[Hashable, Any] = {}
        """Replaced by an empty one whenever anything changes. Until then, copies share it."""
        self.checkpoint: Checkpoint | None = None
        """Set by `take_checkpoint`, and None again once a pod is added or removed."""
        self.changed_rows: list[int] = []
        """The rows of the nodes whose pods changed lately, in order."""
        self.rankings: dict[Hashable, tuple[Vector, int]] = {}
        """Vectors that are updated a row at a time, each with `len(changed_rows)` at the time."""
        self._terms: dict[AffinityTerm, int] = {}
        self._forbidding_terms = SelectorIndex[AffinityTerm]()
        self._scoring_terms = SelectorIndex[AffinityTerm]()
        self._pods_by_node = CopyOnWriteDict[str, tuple[Pod, ...]]()
        self._pods_by_volume = CopyOnWriteDict[UseKey, tuple[Pod, ...]]()
        self._pod_counts = PodCounts()
        self._sums: dict[Measure, Counter[str]] = {}
        self._journal: Journal | None = None

    @classmethod
    def of(cls, nodes: NodeTable, pods: dict[PodKey, Pod]) -> "ClusterState":
        """Build a state in bulk, much faster than by adding each pod. It takes over `pods`."""
        self = cls(nodes)
        by_node: defaultdict[str, list[Pod]] = defaultdict(list)
        rows: defaultdict[Footprint, list[int]] = defaultdict(list)
        with_volumes = []
        for pod in pods.values():
            if pod.node is not None:
                by_node[pod.node].append(pod)
                rows[pod.footprint].append(nodes.rows.get(pod.node, -1))
                if pod.volumes:
                    with_volumes.append((pod, pod.volumes))
        self.pods = CopyOnWriteDict(pods)
        self._index_volumes(with_volumes)
        self._pods_by_node = CopyOnWriteDict({name: tuple(own) for name, own in by_node.items()})
        kinds = Counter((pod.footprint, pod.is_simulated) for pod in pods.values())
        self.footprint_counts = CopyOnWriteDict(dict(kinds))
        for footprint, _ in kinds:
            self._count_priority(footprint, 1)
        for footprint, own_rows in rows.items():
            self._count_rules(footprint, len(own_rows))
            known = [row for row in own_rows if row >= 0]
            for resource, amount in footprint.usage:
                totals = self.totals[resource]
                for row in known:
                    totals[row] += amount
        self.autoscaler_pods = {key: 1 for key, pod in pods.items() if _is_autoscaler(pod)}
        return self

    def copy(self) -> "ClusterState":
        clone: ClusterState = object.__new__(ClusterState)
        clone.nodes, clone.cache, clone.checkpoint = self.nodes, self.cache, self.checkpoint
        clone.pods = self.pods.copy()
        clone.totals = self.totals.mapped(np.ndarray.copy, len(self.nodes))
        clone.namespaces = self.namespaces.copy()
        clone.listing, clone.storage = self.listing, self.storage.copy()
        clone.footprint_counts = self.footprint_counts.copy()
        clone.priorities = self.priorities.copy()
        clone.ports = self.ports.copy()
        clone.autoscaler_pods = self.autoscaler_pods.copy()
        clone.changed_rows = self.changed_rows.copy()
        clone.rankings = self.rankings.copy()
        clone._terms = self._terms.copy()
        clone._forbidding_terms = self._forbidding_terms.copy()
        clone._scoring_terms = self._scoring_terms.copy()
        clone._pods_by_node = self._pods_by_node.copy()
        clone._pods_by_volume = self._pods_by_volume.copy()
        clone._pod_counts = self._pod_counts.copy()
        clone._sums = {it: sums.copy() for it, sums in self._sums.items()} if self._sums else {}
        clone._journal = None
        return clone

    def take_checkpoint(self) -> None:
        """Set `checkpoint`. The first call starts the journal that checkpoints refer to."""
        self._journal = self._journal or Journal()
        self.checkpoint = self._journal.checkpoint()

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cache a value until anything in the cluster changes."""
        return get_or_compute(self.cache, key, compute)

    def requested(self, resource: str) -> Vector:
        return self.totals.vector(resource)

    def free(self, resource: str) -> Vector:
        """Return what is left of the resource on each node. Callers must not alter it."""
        free: Vector | None = self.cache.get(resource)
        if free is None:
            free = self.nodes.allocatable(resource) - self.totals.vector(resource)
            self.cache[resource] = free
        return free

    def pods_on(self, node: str) -> tuple[Pod, ...]:
        pods: tuple[Pod, ...] = self._pods_by_node.get(node, ())
        return pods

    def daemon_pods_on(self, node: str) -> tuple[Pod, ...]:
        return tuple(pod for pod in self.pods_on(node) if pod.owner_kind == "DaemonSet")

    def is_empty(self, node: str) -> bool:
        """Whether a node has only DaemonSet and static pods."""
        return all(pod.is_permanent for pod in self.pods_on(node))

    def pods_using(self, volume: UseKey) -> tuple[Pod, ...]:
        """Return the bound pods that have a claim or an inline disk."""
        pods: tuple[Pod, ...] = self._pods_by_volume.get(volume, ())
        return pods

    def namespace_labels(self, name: str) -> Labels:
        return self.namespaces.get(name) or {"kubernetes.io/metadata.name": name}

    def terms_selecting(
        self, namespace: str, labels: Labels, *, forbidding: bool
    ) -> list[AffinityTerm]:
        """Return the bound pods' terms that select such a pod: those that forbid, or the others."""
        index = self._forbidding_terms if forbidding else self._scoring_terms
        if not (self._terms and (candidates := index.candidates(labels))):
            return []
        return [
            term
            for term in candidates
            if term.selects(labels, namespace, self.namespace_labels(namespace))
        ]

    def count_pods(self, criterion: Criterion) -> Vector:
        """Count the pods on each node that match a query, have a term or hold a port.

        From the first call on, the counts are kept up to date.
        """
        if (known := self._pod_counts.tracked.get(criterion)) is not None:
            return known
        return self._pod_counts.track(criterion, self.pods, self.nodes)

    def sum_pods(self, measure: Measure) -> Counter[str]:
        """Sum a measure over all pods. From then on it is kept up to date, so don't alter it."""
        if (sums := self._sums.get(measure)) is None:
            sums = Counter()
            for kind, count in self.footprint_counts.items():
                _add_to(sums, measure(*kind), count)
            self._sums[measure] = sums
        return sums

    def add_pod(self, pod: Pod) -> None:
        key, node = (pod.namespace, pod.name), pod.node
        if replaced := self.pods.put(key, pod):
            self._unindex(replaced)
        if node is not None:
            self._pods_by_node.put(node, (*self._pods_by_node.get(node, ()), pod))
            if pod.volumes:
                for volume in pod.volumes.keys:
                    self._pods_by_volume.put(volume, (*self.pods_using(volume), pod))
        self._count(pod, 1)

    def remove_pod(self, namespace: str, name: str) -> Pod | None:
        if pod := self.pods.discard((namespace, name)):
            self._unindex(pod)
        return pod

    def add_nodes(self, nodes: Iterable[Node]) -> bool:
        """Add or replace nodes, and return whether anything changed. Heartbeats don't count."""
        old = self.nodes
        changed = {
            node.name: node
            for node in nodes
            if node.name not in old.rows or old.nodes[old.rows[node.name]] != node
        }
        if not changed:
            return False
        table = NodeTable((dict(zip(old.names, old.nodes, strict=True)) | changed).values())
        extra = np.zeros(len(table) - len(old))
        self._set_nodes(table, lambda vector: np.concatenate((vector, extra)))
        for row in range(len(old), len(table)):
            for pod in self.pods_on(table.names[row]):
                self._count_on_node(pod, row, 1)
        return True

    def remove_nodes(self, names: Iterable[str]) -> None:
        gone = self.nodes.named(names)
        table = NodeTable(itertools.compress(self.nodes.nodes, ~gone))
        self._set_nodes(table, lambda vector: vector[~gone])

    def _set_nodes(self, nodes: NodeTable, resized: Callable[[Vector], Vector]) -> None:
        self.nodes, self.cache, self.changed_rows, self.rankings = nodes, {}, [], {}
        self.totals = self.totals.mapped(resized, len(nodes))
        self._pod_counts.resize(resized)

    def _index_volumes(self, pods: Iterable[tuple[Pod, PodVolumes]]) -> None:
        users: defaultdict[UseKey, list[Pod]] = defaultdict(list)
        for pod, volumes in pods:
            for volume in volumes.keys:
                users[volume].append(pod)
            if (row := self.nodes.rows.get(str(pod.node))) is not None:
                self._count_volumes(volumes, row, 1)
        self._pods_by_volume = CopyOnWriteDict({key: tuple(own) for key, own in users.items()})

    def _unindex(self, pod: Pod) -> None:
        if pod.node is not None:
            _discard(self._pods_by_node, pod.node, pod)
            for volume in pod.volumes.keys if pod.volumes else ():
                _discard(self._pods_by_volume, volume, pod)
        self._count(pod, -1)

    def _count(self, pod: Pod, sign: int) -> None:
        self.cache, self.checkpoint, footprint = {}, None, pod.footprint
        if self._journal:
            self._journal.append(pod)
        kind = footprint, pod.is_simulated
        if not (count := self.footprint_counts.get(kind, 0) + sign):
            self.footprint_counts.discard(kind)
            self._count_priority(footprint, -1)
        elif not self.footprint_counts.put(kind, count):
            self._count_priority(footprint, 1)
        for measure in self._sums:
            _add_to(self._sums[measure], measure(*kind), sign)
        if _is_autoscaler(pod):
            _adjust(self.autoscaler_pods, (pod.namespace, pod.name), sign)
        if pod.node is None:
            return
        if footprint.ports or footprint.terms:
            self._count_rules(footprint, sign)
        if (row := self.nodes.rows.get(pod.node)) is not None:
            self._count_on_node(pod, row, sign)

    def _count_priority(self, footprint: Footprint, change: int) -> None:
        _adjust(self.priorities, (footprint.priority, footprint.priority_class), change)

    def _count_rules(self, footprint: Footprint, change: int) -> None:
        for port in footprint.ports:
            _adjust(self.ports, port, change)
        for term in footprint.terms:
            if _adjust(self._terms, term, change):
                index = self._forbidding_terms if term.forbids else self._scoring_terms
                update_index = index.add if change > 0 else index.remove
                update_index(term.selector, term)

    def _count_on_node(self, pod: Pod, row: int, sign: int) -> None:
        totals = self.totals
        for resource, amount in pod.footprint.usage:
            totals[resource][row] += sign * amount
        if pod.volumes:
            self._count_volumes(pod.volumes, row, sign)
        if self._pod_counts.tracked:
            self._pod_counts.count(pod, row, sign)
        if len(self.changed_rows) >= _MAX_CHANGED_ROWS:
            self.changed_rows, self.rankings = [], {}
        self.changed_rows.append(row)

    def _count_volumes(self, volumes: PodVolumes, row: int, sign: int) -> None:
        for total, amount in volumes.usage:
            self.totals[total][row] += sign * amount


def _discard(index: CopyOnWriteDict[K, tuple[Pod, ...]], key: K, pod: Pod) -> None:
    if others := [it for it in index[key] if it is not pod]:
        index.put(key, tuple(others))
    else:
        index.discard(key)


def _add_to(sums: Counter[str], amounts: Mapping[str, int], times: int) -> None:
    for name, amount in amounts.items():
        sums[name] += amount * times


def _is_autoscaler(pod: Pod) -> bool:
    return not pod.is_simulated and AUTOSCALER_NAME.search(pod.name.lower()) is not None


def _adjust(counts: dict[K, int], key: K, change: int) -> bool:
    """Change a count, and return whether that added the key or removed it."""
    before = counts.get(key, 0)
    if before + change:
        counts[key] = before + change
        return not before
    del counts[key]
    return True
