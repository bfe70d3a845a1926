"""Which pods are on which nodes, with running totals that make each question cheap."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from simulator.model.affinity import AffinityTerm
from simulator.model.footprint import Footprint, HostPort
from simulator.model.journal import Journal, Mark
from simulator.model.labels import SelectorIndex
from simulator.model.layered import Layered
from simulator.model.node import Node
from simulator.model.node_table import NodeTable, recalled
from simulator.model.pod import Pod, PodKey
from simulator.model.tallies import Subject, Tallies
from simulator.model.totals import Totals
from simulator.model.types import Labels, Vector

AUTOSCALER_NAME = re.compile("cluster-?autoscaler|karpenter")
_MOST_TOUCHED = 512

K = TypeVar("K")
T = TypeVar("T")
Priority: TypeAlias = tuple[int | None, str | None]  # A pod's value, and the name of its class.


class ClusterState:
    """Pods may name a node that is not there, as watches of the two are not in step."""

    def __init__(self, nodes: NodeTable) -> None:
        self.nodes = nodes
        self.pods = Layered[PodKey, Pod]()
        self.totals = Totals(len(nodes))
        self.namespaces: dict[str, Labels] = {}
        # How many pods there are of each footprint, apart from and among the simulated ones.
        self.population: dict[tuple[Footprint, bool], int] = {}
        self.priorities: dict[Priority, int] = {}
        self.ports: dict[HostPort, int] = {}
        self.autoscaler_pods: dict[PodKey, int] = {}
        self.memory: dict[Hashable, Any] = {}
        """Answers that hold until anything changes. Copies share it until then."""
        self.mark: Mark | None = None
        """The moment of the last `take_mark`, unless a pod has come or gone since."""
        self.touched: list[int] = []
        """The rows of the nodes whose pods changed lately, in order."""
        self.rankings: dict[Footprint, tuple[Vector, int]] = {}
        """See `simulator.ranking`. Each was right when `touched` had that length."""
        self._terms: dict[AffinityTerm, int] = {}
        self._term_index = SelectorIndex[AffinityTerm]()
        self._pods_by_node = Layered[str, tuple[Pod, ...]]()
        self._tallies = Tallies()
        self._journal: Journal | None = None

    @classmethod
    def of(cls, nodes: NodeTable, pods: dict[PodKey, Pod]) -> "ClusterState":
        """What adding the pods one by one would give, much sooner. It takes the dict over."""
        self, row_of = cls(nodes), nodes.rows.get
        by_node: defaultdict[str, list[Pod]] = defaultdict(list)
        rows: defaultdict[Footprint, list[int]] = defaultdict(list)
        for pod in pods.values():
            if pod.node is not None:
                by_node[pod.node].append(pod)
                rows[pod.footprint].append(row_of(pod.node, -1))
        self.pods = Layered(pods)
        self._pods_by_node = Layered({name: tuple(own) for name, own in by_node.items()})
        for kind, count in Counter(
            [(it.footprint, it.is_simulated) for it in pods.values()]
        ).items():
            self._count_kind(kind, count)
        for footprint, own_rows in rows.items():
            self._count_rules(footprint, len(own_rows))
            known = [row for row in own_rows if row >= 0]
            for resource, amount in footprint.usage:
                totals = self.totals[resource]
                for row in known:
                    totals[row] += amount
        # One search of all names costs far less than one of each.
        if AUTOSCALER_NAME.search(" ".join([name for _, name in pods]).lower()):
            self.autoscaler_pods = {key: 1 for key, pod in pods.items() if _is_autoscaler(pod)}
        return self

    def copy(self) -> "ClusterState":
        twin: ClusterState = object.__new__(ClusterState)
        twin.nodes, twin.memory, twin.mark, twin._journal = self.nodes, self.memory, self.mark, None
        twin.pods, twin._pods_by_node = self.pods.copy(), self._pods_by_node.copy()
        twin.namespaces, twin.ports = self.namespaces.copy(), self.ports.copy()
        twin.population, twin.priorities = self.population.copy(), self.priorities.copy()
        twin.autoscaler_pods = self.autoscaler_pods.copy()
        twin.touched, twin.rankings = self.touched.copy(), self.rankings.copy()
        twin._terms, twin._term_index = self._terms.copy(), self._term_index.copy()
        twin.totals = self.totals.mapped(np.ndarray.copy, len(self.nodes))
        twin._tallies = self._tallies.copy()
        return twin

    def take_mark(self) -> None:
        """Set `mark`, and from now on keep a journal, so that two marks can be compared."""
        self._journal = self._journal or Journal()
        self.mark = self._journal.mark()

    def recall(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Work an answer out once for as long as nothing changes."""
        return recalled(self.memory, question, answer)

    def requested(self, resource: str) -> Vector:
        return self.totals.vector(resource)

    def free(self, resource: str) -> Vector:
        """Callers must not alter it."""
        free: Vector | None = self.memory.get(resource)
        if free is None:
            free = self.nodes.allocatable(resource) - self.requested(resource)
            self.memory[resource] = free
        return free

    def pods_on(self, node: str) -> tuple[Pod, ...]:
        pods: tuple[Pod, ...] = self._pods_by_node.get(node, ())
        return pods

    def namespace_labels(self, name: str) -> Labels:
        return self.namespaces.get(name) or {"kubernetes.io/metadata.name": name}

    def terms_selecting(self, namespace: str, labels: Labels) -> list[AffinityTerm]:
        """The affinity and anti-affinity terms of bound pods that apply to such a pod."""
        if not self._terms:
            return []
        return [
            term
            for term in self._term_index.candidates(labels)
            if term.selects(labels, namespace, self.namespace_labels(namespace))
        ]

    def tally(self, subject: Subject) -> Vector:
        """How many pods on each node match a query, have a term or hold a port.

        The first call looks at every pod. From then on the answer is kept up to date.
        """
        if (known := self._tallies.known.get(subject)) is not None:
            return known
        return self._tallies.start(subject, self.pods.values(), self.nodes)

    def add_pod(self, pod: Pod) -> None:
        key, node = (pod.namespace, pod.name), pod.node
        if replaced := self.pods.put(key, pod):
            self._forget(replaced)
        if node is not None:
            self._pods_by_node.put(node, (*self._pods_by_node.get(node, ()), pod))
        self._count(pod, 1)

    def remove_pod(self, namespace: str, name: str) -> Pod | None:
        if pod := self.pods.discard((namespace, name)):
            self._forget(pod)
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
        table = NodeTable((dict(zip(old.names, old.nodes, strict=True)) | changed).values())
        extra = np.zeros(len(table) - len(old))
        self._set_nodes(table, lambda vector: np.concatenate((vector, extra)))
        for row in range(len(old), len(table)):
            for pod in self.pods_on(table.names[row]):
                self._count_on_node(pod, row, 1)
        return True

    def remove_node(self, name: str) -> None:
        if (row := self.nodes.rows.get(name)) is not None:
            table = NodeTable(node for node in self.nodes.nodes if node.name != name)
            self._set_nodes(table, lambda vector: np.delete(vector, row))

    def _set_nodes(self, nodes: NodeTable, resized: Callable[[Vector], Vector]) -> None:
        self.nodes, self.memory, self.touched, self.rankings = nodes, {}, [], {}
        self.totals = self.totals.mapped(resized, len(nodes))
        self._tallies.resize(resized)

    def _forget(self, pod: Pod) -> None:
        if pod.node is not None:
            if others := [it for it in self.pods_on(pod.node) if it is not pod]:
                self._pods_by_node.put(pod.node, tuple(others))
            else:
                self._pods_by_node.discard(pod.node)
        self._count(pod, -1)

    def _count(self, pod: Pod, sign: int) -> None:
        self.memory, self.mark, footprint = {}, None, pod.footprint
        if self._journal:
            self._journal.note(pod)
        self._count_kind((footprint, pod.is_simulated), sign)
        if _is_autoscaler(pod):
            _step(self.autoscaler_pods, (pod.namespace, pod.name), sign)
        if pod.node is None:
            return
        if footprint.ports or footprint.terms:
            self._count_rules(footprint, sign)
        if (row := self.nodes.rows.get(pod.node)) is not None:
            self._count_on_node(pod, row, sign)

    def _count_kind(self, kind: tuple[Footprint, bool], change: int) -> None:
        if _step(self.population, kind, change):
            _step(
                self.priorities, (kind[0].priority, kind[0].priority_class), 1 if change > 0 else -1
            )

    def _count_rules(self, footprint: Footprint, change: int) -> None:
        for port in footprint.ports:
            _step(self.ports, port, change)
        for term in footprint.terms:
            if _step(self._terms, term, change):
                (self._term_index.add if change > 0 else self._term_index.remove)(
                    term.selector, term
                )

    def _count_on_node(self, pod: Pod, row: int, sign: int) -> None:
        totals = self.totals
        for resource, amount in pod.footprint.usage:
            totals[resource][row] += sign * amount
        if self._tallies.known:
            self._tallies.count(pod, row, sign)
        if len(self.touched) >= _MOST_TOUCHED:
            self.touched, self.rankings = [], {}
        self.touched.append(row)


def _is_autoscaler(pod: Pod) -> bool:
    return not pod.is_simulated and AUTOSCALER_NAME.search(pod.name.lower()) is not None


def _step(counts: dict[K, int], key: K, change: int) -> bool:
    """Change a count, and say whether that brought the key in or took it out."""
    before = counts.get(key, 0)
    if before + change:
        counts[key] = before + change
        return not before
    del counts[key]
    return True
