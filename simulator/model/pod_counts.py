"""Running counts, by node, of the pods that affinity, spread and host port rules look for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from simulator.model.affinity import AffinityTerm
from simulator.model.copy_on_write import CopyOnWriteDict
from simulator.model.footprint import HostPort
from simulator.model.labels import Selector
from simulator.model.node_table import NodeTable
from simulator.model.pod import Pod, PodKey
from simulator.model.selector_index import SelectorIndex
from simulator.model.types import Labels, Vector

_MAX_CRITERIA = 256


class PodQuery(NamedTuple):
    """Selects pods by their labels and namespace."""

    selector: Selector
    namespaces: frozenset[str] | None  # None is all of them.
    with_terminating: bool = True

    def selects(self, namespace: str, labels: Labels) -> bool:
        in_scope = self.namespaces is None or namespace in self.namespaces
        return in_scope and self.selector.matches(labels)

    def counts(self, pod: Pod) -> bool:
        wanted = self.with_terminating or not pod.is_terminating
        return wanted and self.selects(pod.namespace, pod.labels)


Criterion: TypeAlias = PodQuery | AffinityTerm | HostPort


class PodCounts:
    """The counts for each criterion that has been asked about.

    A vector is replaced and never altered, so copies share those that neither has changed.
    """

    def __init__(self) -> None:
        self.tracked: dict[Criterion, Vector] = {}
        self._queries = SelectorIndex[PodQuery]()

    def copy(self) -> "PodCounts":
        clone: PodCounts = object.__new__(PodCounts)
        clone.tracked, clone._queries = self.tracked.copy(), self._queries.copy()
        return clone

    def track(
        self, criterion: Criterion, pods: CopyOnWriteDict[PodKey, Pod], nodes: NodeTable
    ) -> Vector:
        """Count the pods that meet a new criterion, and keep the counts from now on."""
        if len(self.tracked) >= _MAX_CRITERIA:
            self.tracked, self._queries = {}, SelectorIndex()
        if isinstance(criterion, PodQuery):
            self._queries.add(criterion.selector, criterion)
            names = [
                pod.node for pod in _may_match(pods, criterion.selector) if criterion.counts(pod)
            ]
        else:
            names = [
                pod.node
                for pod in pods.candidates([(_terms_and_ports, [criterion])])
                if pod.footprint.terms or pod.footprint.ports
                for held in _terms_and_ports(pod)
                if held == criterion
            ]
        rows = [nodes.rows[name] for name in names if name in nodes.rows]
        counts = np.bincount(np.array(rows, np.intp), minlength=len(nodes))
        by_node = self.tracked[criterion] = counts.astype(np.float64)
        return by_node

    def count(self, pod: Pod, row: int, sign: int) -> None:
        """Add a pod to each count that it belongs in. A `sign` of -1 removes it."""
        criteria: list[Criterion] = [*pod.footprint.terms, *pod.footprint.ports]
        for query in self._queries.candidates(pod.labels):
            if query.counts(pod):
                criteria.append(query)
        for criterion in criteria:
            if (by_node := self.tracked.get(criterion)) is not None:
                by_node = self.tracked[criterion] = by_node.copy()
                by_node[row] += sign

    def resize(self, resized: Callable[[Vector], Vector]) -> None:
        self.tracked = {criterion: resized(by_node) for criterion, by_node in self.tracked.items()}


def _may_match(pods: CopyOnWriteDict[PodKey, Pod], selector: Selector) -> list[Pod]:
    """Return the pods that meet the selector's `In` requirements, without looking at every pod."""
    needed = [it for it in selector.requirements if it.operator == "In"]
    found = pods.candidates((_LabelValue(it.key), it.values) for it in needed)
    for key, _, values in needed:
        found = [pod for pod in found if pod.labels.get(key) in values]
    return found


@dataclass(frozen=True, slots=True)
class _LabelValue:
    """Groups pods by the value of one label."""

    key: str

    def __call__(self, pod: Pod) -> tuple[str, ...]:
        return (pod.labels[self.key],) if self.key in pod.labels else ()


def _terms_and_ports(pod: Pod) -> tuple[AffinityTerm | HostPort, ...]:
    return pod.footprint.terms + pod.footprint.ports
