"""Which pods are on which nodes, with running totals that make each question cheap."""

import copy
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from simulator.model.affinity import AffinityTerm
from simulator.model.footprint import Footprint, HostPort
from simulator.model.labels import Selector, SelectorIndex
from simulator.model.node import Node
from simulator.model.node_table import NodeTable
from simulator.model.pod import Pod
from simulator.model.types import Labels, Vector

_MOST_TALLIES = 256

K = TypeVar("K")


class PodQuery(NamedTuple):
    selector: Selector
    namespaces: frozenset[str] | None  # None is all of them.
    with_terminating: bool = True

    def selects(self, namespace: str, labels: Labels) -> bool:
        in_scope = self.namespaces is None or namespace in self.namespaces
        return in_scope and self.selector.matches(labels)

    def counts(self, pod: Pod) -> bool:
        wanted = self.with_terminating or not pod.is_terminating
        return wanted and self.selects(pod.namespace, pod.labels)


Subject: TypeAlias = PodQuery | AffinityTerm | HostPort
Census: TypeAlias = Counter[tuple[str | None, ...]]


class ClusterState:
    """Pods may name a node that is not there, as watches of the two are not in step."""

    def __init__(self, nodes: NodeTable) -> None:
        self.nodes = nodes
        self.pods: dict[tuple[str, str], Pod] = {}
        self.unbound: dict[tuple[str, str], Pod] = {}
        self.namespaces: dict[str, Labels] = {}
        # How many pods there are of each footprint, apart from and among the simulated ones.
        self.population: Counter[tuple[Footprint, bool]] = Counter()
        self.ports: Counter[HostPort] = Counter()
        self._terms: Counter[AffinityTerm] = Counter()
        self._term_index = SelectorIndex[AffinityTerm]()
        self._pods_by_node: dict[str, tuple[Pod, ...]] = {}
        self._requested: dict[str, Vector] = {}
        self._tallies: dict[Subject, Vector] = {}
        self._query_index = SelectorIndex[PodQuery]()
        self._censuses: dict[tuple[str, ...], Census] = {}

    def copy(self) -> Self:
        twin = copy.copy(self)
        for name, part in vars(self).items():
            if part is not self.nodes:
                setattr(twin, name, part.copy())
        twin._requested = {name: vector.copy() for name, vector in self._requested.items()}
        twin._tallies = {subject: vector.copy() for subject, vector in self._tallies.items()}
        twin._censuses = {keys: census.copy() for keys, census in self._censuses.items()}
        return twin

    def requested(self, resource: str) -> Vector:
        if resource not in self._requested:
            self._requested[resource] = np.zeros(len(self.nodes))
        return self._requested[resource]

    def free(self, resource: str) -> Vector:
        return self.nodes.allocatable(resource) - self.requested(resource)

    def pods_on(self, node: str) -> tuple[Pod, ...]:
        return self._pods_by_node.get(node, ())

    def namespace_labels(self, name: str) -> Labels:
        return self.namespaces.get(name) or {"kubernetes.io/metadata.name": name}

    def terms_selecting(self, namespace: str, labels: Labels) -> list[AffinityTerm]:
        """The affinity and anti-affinity terms of bound pods that apply to such a pod."""
        return [
            term
            for term in self._term_index.candidates(labels)
            if term.selects(labels, namespace, self.namespace_labels(namespace))
        ]

    def tally(self, subject: Subject) -> Vector:
        """How many pods on each node match a query, have a term or hold a port.

        The first call looks at every pod. From then on the answer is kept up to date.
        """
        if (known := self._tallies.get(subject)) is not None:
            return known
        if len(self._tallies) >= _MOST_TALLIES:
            self._tallies, self._query_index = {}, SelectorIndex()
        pods = self.pods.values()
        if isinstance(subject, PodQuery):
            self._query_index.add(subject.selector, subject)
            names = [pod.node for pod in pods if subject.counts(pod)]
        else:
            names = [
                pod.node
                for pod in pods
                for held in pod.footprint.terms + pod.footprint.ports
                if held == subject
            ]
        rows = [self.nodes.rows[name] for name in names if name in self.nodes.rows]
        counts = np.bincount(np.array(rows, np.intp), minlength=len(self.nodes))
        tally = self._tallies[subject] = counts.astype(np.float64)
        return tally

    def census(self, *keys: str) -> Census:
        """How many bound pods that are not terminating have each set of values for these labels.

        Like a tally, it is kept up to date from the first call on.
        """
        if keys not in self._censuses:
            staying = (pod for pod in self.pods.values() if pod.node and not pod.is_terminating)
            self._censuses[keys] = Counter(tuple(map(pod.labels.get, keys)) for pod in staying)
        return self._censuses[keys]

    def add_pod(self, pod: Pod) -> None:
        key = pod.namespace, pod.name
        if key in self.pods:
            self.remove_pod(*key)
        self.pods[key] = pod
        self.population[pod.footprint, pod.is_simulated] += 1
        if pod.node is None:
            self.unbound[key] = pod
            return
        for keys, census in self._censuses.items() if not pod.is_terminating else ():
            census[tuple(map(pod.labels.get, keys))] += 1
        self._pods_by_node[pod.node] = (*self.pods_on(pod.node), pod)
        for port in pod.footprint.ports:
            self.ports[port] += 1
        for term in pod.footprint.terms:
            if term not in self._terms:
                self._term_index.add(term.selector, term)
            self._terms[term] += 1
        self._count(pod, pod.node, 1)

    def remove_pod(self, namespace: str, name: str) -> Pod | None:
        pod = self.pods.pop((namespace, name), None)
        if pod is None:
            return None
        _decrement(self.population, (pod.footprint, pod.is_simulated))
        if pod.node is None:
            return self.unbound.pop((namespace, name))
        for keys, census in self._censuses.items() if not pod.is_terminating else ():
            _decrement(census, tuple(map(pod.labels.get, keys)))
        if others := tuple(it for it in self._pods_by_node.pop(pod.node) if it is not pod):
            self._pods_by_node[pod.node] = others
        for port in pod.footprint.ports:
            _decrement(self.ports, port)
        for term in pod.footprint.terms:
            _decrement(self._terms, term)
            if term not in self._terms:
                self._term_index.remove(term.selector, term)
        self._count(pod, pod.node, -1)
        return pod

    def add_nodes(self, nodes: Iterable[Node]) -> bool:
        """Add or replace nodes, and say whether that changed anything: heartbeats do not."""
        old = self.nodes
        changed = {
            node.name: node
            for node in nodes
            if node.name not in old.rows or old.nodes[old.rows[node.name]] != node
        }
        if not changed:
            return False
        self.nodes = NodeTable((dict(zip(old.names, old.nodes, strict=True)) | changed).values())
        extra = np.zeros(len(self.nodes) - len(old))
        self._requested = {k: np.append(it, extra) for k, it in self._requested.items()}
        self._tallies = {k: np.append(it, extra) for k, it in self._tallies.items()}
        for name in self.nodes.names[len(old) :]:
            for pod in self.pods_on(name):
                self._count(pod, name, 1)
        return True

    def remove_node(self, name: str) -> None:
        if (row := self.nodes.rows.get(name)) is not None:
            self.nodes = NodeTable(node for node in self.nodes.nodes if node.name != name)
            self._requested = {k: np.delete(it, row) for k, it in self._requested.items()}
            self._tallies = {k: np.delete(it, row) for k, it in self._tallies.items()}

    def _count(self, pod: Pod, node: str, sign: int) -> None:
        row = self.nodes.rows.get(node)
        if row is None:
            return
        footprint = pod.footprint
        for resource, amount in footprint.usage:
            self.requested(resource)[row] += sign * amount
        if not self._tallies:
            return
        for held in footprint.terms + footprint.ports:
            if held in self._tallies:
                self._tallies[held][row] += sign
        for query in self._query_index.candidates(pod.labels):
            if query.counts(pod):
                self._tallies[query][row] += sign


def _decrement(counter: Counter[K], key: K) -> None:
    counter[key] -= 1
    if not counter[key]:
        del counter[key]
