"""Finds the jobs whose bookings a pod bears on, in some other way than by using up resources."""

from collections.abc import Iterator
from typing import NamedTuple

from simulator import framework
from simulator.admission.bookings import Booking, Bookings
from simulator.gang.assignment import Role
from simulator.model.affinity import AffinityTerm
from simulator.model.pod import Candidate, Pod
from simulator.model.pod_counts import PodQuery
from simulator.model.pod_volumes import UseKey
from simulator.model.selector_index import SelectorIndex
from simulator.model.state import ClusterState
from simulator.plugins import registry
from simulator.plugins.base import Dependency
from simulator.plugins.inter_pod_affinity import query_for, required_affinity


class _Rule(NamedTuple):
    """A required affinity, anti-affinity or spread of one role of a job."""

    job: str
    role: Role
    query: PodQuery
    avoided_key: str | None = None  # The topology key, if it is an anti-affinity.


class RuleIndex:
    """The booked pods' rules about other pods.

    A filter that does not promise `reads_selected_pods` is taken to select all that it can read.
    """

    def __init__(self) -> None:
        self.volumes: dict[str, set[UseKey]] = {}
        """The jobs with an active filter that reads storage, each with the volumes it may share."""
        self._rules = SelectorIndex[_Rule]()
        self._rules_of: dict[str, set[_Rule]] = {}
        self._reading_own_nodes: set[str] = set()
        self._reading_all_nodes: set[str] = set()

    def add(self, job: str, role: Role, pod: Candidate, state: ClusterState) -> None:
        for rule in _rules_of(job, role, pod, state):
            if rule not in (known := self._rules_of.setdefault(job, set())):
                known.add(rule)
                self._rules.add(rule.query.selector, rule)
        for active in framework.active_filters(state, pod):
            if active.needs_volumes and pod.volumes:
                self.volumes.setdefault(job, set()).update(pod.volumes.keys)
            if active.reads_pods and not active.reads_selected_pods:
                is_local = Dependency.PODS_ON_OTHER_NODES not in active.depends_on
                (self._reading_own_nodes if is_local else self._reading_all_nodes).add(job)

    def discard(self, job: str) -> None:
        for rule in self._rules_of.pop(job, ()):
            self._rules.remove(rule.query.selector, rule)
        self.volumes.pop(job, None)
        self._reading_own_nodes.discard(job)
        self._reading_all_nodes.discard(job)

    def depending_on(self, pod: Pod, bookings: Bookings) -> set[str]:
        """Return the jobs whose bookings may no longer hold, now that the pod has come or gone.

        Anti-affinity and host ports are left to `in_conflict_with`: no departure can break those.
        """
        rules = self._rules.candidates(pod.labels)
        jobs = {it.job for it in rules if not it.avoided_key and it.query.counts(pod)}
        return jobs.union(self._without_selectors(pod, bookings))

    def in_conflict_with(self, pod: Pod, bookings: Bookings) -> set[str]:
        """Return the jobs that are booked where they may not be, now that the pod is bound."""
        nodes = bookings.cluster.state.nodes
        if (row := nodes.rows.get(str(pod.node))) is None:
            return set()
        jobs = {it.job for it in _repelled_by(pod, row, bookings) if it.pod is not pod}
        for job, role, query, key in self._rules.candidates(pod.labels):
            if key and query.counts(pod) and (topology := nodes.topology(key)).labelled[row]:
                rows = [nodes.rows[name] for name in bookings.nodes_of(job, role)]
                if topology.domain[row] in topology.domain[rows]:
                    jobs.add(job)
        return jobs.union(self._without_selectors(pod, bookings))

    def _without_selectors(self, pod: Pod, bookings: Bookings) -> Iterator[str]:
        yield from self._reading_all_nodes
        if self._reading_own_nodes:
            neighbours = (it.job for it in bookings.on(str(pod.node)))
            yield from self._reading_own_nodes.intersection(neighbours)
        if pod.volumes and (keys := pod.volumes.keys):
            yield from (job for job, own in self.volumes.items() if not own.isdisjoint(keys))


def may_repel_any_pod(pod: Pod) -> bool:
    """Whether the pod activates a filter for others, which does not say for which."""
    filters = registry.PLUGINS.dynamic_filters
    return any(it.is_activated_by(pod) for it in filters if not it.reads_selected_pods)


def _rules_of(job: str, role: Role, pod: Candidate, state: ClusterState) -> Iterator[_Rule]:
    if attracting := required_affinity(pod):
        yield _Rule(job, role, query_for(state, attracting))
    for term in _required_anti_affinity(pod):
        yield _Rule(job, role, query_for(state, [term]), term.topology_key)
    for spread in pod.constraints.spread:
        if spread.is_required and spread.selector.requirements:
            namespaces = frozenset([pod.namespace])
            yield _Rule(job, role, PodQuery(spread.selector, namespaces, with_terminating=False))


def _repelled_by(pod: Pod, row: int, bookings: Bookings) -> Iterator[Booking]:
    """Yield the bookings that the host ports and anti-affinity of a pod on that row rule out."""
    state = bookings.cluster.state
    for port in pod.footprint.ports:
        for booking in bookings.on(str(pod.node)):
            if any(map(port.clashes_with, booking.candidate.footprint.ports)):
                yield booking
    for term in _required_anti_affinity(pod):
        topology = state.nodes.topology(term.topology_key)
        domain = topology.labelled & (topology.domain == topology.domain[row])
        for booking in (it for name in state.nodes.names_of(domain) for it in bookings.on(name)):
            namespace, labels = booking.candidate.namespace, booking.candidate.labels
            if term.selects(labels, namespace, state.namespace_labels(namespace)):
                yield booking


def _required_anti_affinity(pod: Pod | Candidate) -> list[AffinityTerm]:
    return [term for term in pod.footprint.terms if term.forbids]
