"""Running counts, by node, of the pods that a rule about other pods cares for."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from simulator.model.affinity import AffinityTerm
from simulator.model.footprint import HostPort
from simulator.model.labels import Selector, SelectorIndex
from simulator.model.node_table import NodeTable
from simulator.model.pod import Pod
from simulator.model.types import Labels, Vector

_MOST_TALLIES = 256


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


class Tallies:
    """A vector is replaced and never altered, so copies share those that neither has changed."""

    def __init__(self) -> None:
        self.known: dict[Subject, Vector] = {}
        self._queries = SelectorIndex[PodQuery]()

    def copy(self) -> "Tallies":
        twin: Tallies = object.__new__(Tallies)
        twin.known, twin._queries = self.known.copy(), self._queries.copy()
        return twin

    def start(self, subject: Subject, pods: Iterable[Pod], nodes: NodeTable) -> Vector:
        if len(self.known) >= _MOST_TALLIES:
            self.known, self._queries = {}, SelectorIndex()
        if isinstance(subject, PodQuery):
            self._queries.add(subject.selector, subject)
            if label := subject.selector.needed_label:
                key, value = label
                pods = [pod for pod in pods if pod.labels.get(key) == value]
            names = [pod.node for pod in pods if subject.counts(pod)]
        else:
            names = [
                pod.node
                for pod in pods
                for held in pod.footprint.terms + pod.footprint.ports
                if held == subject
            ]
        rows = [nodes.rows[name] for name in names if name in nodes.rows]
        counts = np.bincount(np.array(rows, np.intp), minlength=len(nodes))
        tally = self.known[subject] = counts.astype(np.float64)
        return tally

    def count(self, pod: Pod, row: int, sign: int) -> None:
        queries = [it for it in self._queries.candidates(pod.labels) if it.counts(pod)]
        subjects: list[Subject] = [*pod.footprint.terms, *pod.footprint.ports, *queries]
        for subject in subjects:
            if (tally := self.known.get(subject)) is not None:
                tally = self.known[subject] = tally.copy()
                tally[row] += sign

    def resize(self, resized: Callable[[Vector], Vector]) -> None:
        self.known = {subject: resized(tally) for subject, tally in self.known.items()}
