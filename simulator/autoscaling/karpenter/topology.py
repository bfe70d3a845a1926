"""Follows spread, pod affinity and volumes onto new nodes, by asking kube-scheduler's filters."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from simulator import framework
from simulator.autoscaling.karpenter.choices import Choice
from simulator.autoscaling.karpenter.labels import ALIASES
from simulator.autoscaling.karpenter.pool_types import offered_values
from simulator.autoscaling.karpenter.pools import Pool
from simulator.autoscaling.karpenter.preferences import without_preferences
from simulator.autoscaling.karpenter.requirements import ANY, requirements_of
from simulator.autoscaling.provider import Offer
from simulator.model.affinity import SpreadConstraint
from simulator.model.labels import HOSTNAME, ZONE
from simulator.model.node import Node
from simulator.model.pod import Candidate
from simulator.model.pod_counts import PodQuery
from simulator.model.state import ClusterState
from simulator.model.types import Labels
from simulator.plugins import volume_binding

_MAX_DOMAINS = 64  # For each pool.
_UNNAMED = ""  # A node has a zone and a region, even if nothing in the cluster names them.


class Domains:
    """The topology domains in which some choices could put a new node for a pod."""

    def __init__(
        self, state: ClusterState, pod: Candidate, choices: Iterable[Choice], pools: Sequence[Pool]
    ) -> None:
        self._state, self._pod = state, pod
        self._filters = framework.active_filters(state, pod)
        keys = (key for it in self._filters for key in it.topology_keys(pod))
        self._own_keys = sorted({ALIASES.get(key, key) for key in keys} - {HOSTNAME})
        self._keys = sorted({*self._own_keys, ZONE})
        required = [it for it in pod.constraints.spread if it.is_required]
        self.spread = [it for it in required if it.topology_key != HOSTNAME]
        self._choices = list(choices) if self.spread else choices
        # Karpenter spreads over every domain that its pools offer, even one that has no node yet.
        self._domain_nodes = self._one_node_in_each() if self.spread else []
        # It also counts those of pools that can't serve the pod, as kube-scheduler doesn't.
        self._out_of_reach = {it: self._emptiest_out_of_reach(it, pools) for it in self.spread}

    def __iter__(self) -> Iterator[list[Choice]]:
        """Yield each choice that can work, split by domain, with the likeliest domain first."""
        for choice in self._choices:
            if not self._filters:
                yield [self._in_a_known_zone(choice)]
                continue
            parts = [it for it in self._split(choice) if not any(self._held_back(it))]
            grown, names = self._with_nodes(parts)
            excluded = framework.excluded_by(self._filters, grown, self._pod)
            rows = (grown.nodes.rows[name] for name in names)
            if left := [it for it, row in zip(parts, rows, strict=True) if not excluded[row]]:
                yield sorted(left, key=self._preference)

    def with_nodes_of(self, choice: Choice) -> ClusterState:
        """Return a copy of the state with one of the choice's nodes in each of its domains."""
        return self._with_nodes(self._split(choice))[0]

    def unreachable_domain(self, choice: Choice) -> str | None:
        """Return a domain of other pools, as a label, that holds back all of the choice's."""
        labels = [next(self._held_back(it), None) for it in self._split(choice)]
        return labels[0] if labels and all(labels) else None

    def guessed_key(self, choice: Choice) -> str | None:
        """Return a topology key of the pod's for which the choice may have untried values."""
        catalogue = choice.catalogue
        open_keys = (
            it for it in self._own_keys if it in catalogue.known.keys and not catalogue.defines(it)
        )
        return next((it for it in open_keys if not choice.requirements.get(it, ANY).listed), None)

    def offer(self, choice: Choice, count: int) -> Offer:
        """Return nodes for those of `count` pods that belong in the choice's domain."""
        pod, on_a_node = self._pod, 1 if self._pod.footprint.ports else math.inf
        namespace_labels = self._state.namespace_labels(pod.namespace)
        for term in pod.footprint.terms:
            if term.forbids and term.selects(pod.labels, pod.namespace, namespace_labels):
                on_a_node, count = 1, count if term.topology_key == HOSTNAME else 1
        for constraint in pod.constraints.spread:
            if constraint.is_required and constraint.selector.matches(pod.labels):
                if constraint.topology_key == HOSTNAME:
                    on_a_node = min(on_a_node, constraint.max_skew)
                else:
                    share = self._share(choice, constraint, count)
                    count = int(min(count, share, self._skew_left(choice, constraint)))
        return choice.offer(count, max(on_a_node, 1))

    def _share(self, choice: Choice, constraint: SpreadConstraint, count: int) -> int:
        """Return how many pods bring the choice's domain level with the others."""
        # Or else the first domain would use up a limit, and its skew would keep the pods out.
        for resource, amount in self._pod.footprint.requests.items():
            count = min(count, int(choice.pool.remaining.get(resource, count * amount) // amount))
        key, present = constraint.topology_key, self._pods_by_domain(constraint)
        domains = {it.labels.get(key) for it in self._domain_nodes} - {None}
        level = (count + sum(present.get(it, 0) for it in domains)) / max(len(domains), 1)
        return max(math.ceil(level) - present.get(_value(choice, key), 0), 1)

    def _emptiest_out_of_reach(
        self, constraint: SpreadConstraint, pools: Sequence[Pool]
    ) -> str | None:
        key = ALIASES.get(constraint.topology_key, constraint.topology_key)
        insisted, *alternatives = without_preferences(self._pod.constraints)
        if alternatives:  # Karpenter goes on to the next term, which may name other domains.
            return None
        values = {
            value
            for pool in pools
            if pool.spec.is_usable
            if not (constraint.honours_taints and insisted.untolerated(pool.spec.template.taints))
            for value in offered_values(pool.types, key)
        }.difference(it.labels.get(key) for it in self._domain_nodes)
        wanted = requirements_of(insisted.expressions).get(key, ANY)
        present = self._pods_by_domain(constraint)
        return min(
            sorted(filter(wanted.accepts, values)), key=lambda it: present.get(it, 0), default=None
        )

    def _skew_left(self, choice: Choice, constraint: SpreadConstraint) -> float:
        """Return how far the choice's domain may yet grow beyond one that is out of reach."""
        if (other := self._out_of_reach[constraint]) is None:
            return math.inf
        present = self._pods_by_domain(constraint)
        own = _value(choice, constraint.topology_key)
        return present.get(other, 0) + constraint.max_skew - present.get(own, 0)

    def _held_back(self, choice: Choice) -> Iterator[str]:
        """Yield each domain out of reach, as a label, that leaves no skew for the choice's."""
        for constraint, other in self._out_of_reach.items():
            own_count = int(constraint.selector.matches(self._pod.labels))
            if self._skew_left(choice, constraint) < own_count:
                yield f"{constraint.topology_key}={other}"

    def _preference(self, choice: Choice) -> tuple[float, ...]:
        counts = [
            self._pods_by_domain(it).get(_value(choice, it.topology_key), 0) for it in self.spread
        ]
        return *counts, float(choice.costs[choice.cheapest()])

    def _pods_by_domain(self, constraint: SpreadConstraint) -> dict[str | None, int]:
        namespaces = frozenset([self._pod.namespace])
        query = PodQuery(constraint.selector, namespaces, with_terminating=False)
        topology = self._state.nodes.topology(constraint.topology_key)
        totals = topology.totals(self._state.count_pods(query))
        return dict(zip(topology.values, map(int, totals), strict=False))

    def _in_a_known_zone(self, choice: Choice) -> Choice:
        """Give a zone to a node whose catalogue has none, so that later pods can go by it."""
        return choice if choice.catalogue.has_zones else next(iter(self._split(choice)), choice)

    def _split(self, choice: Choice) -> list[Choice]:
        return [it for labels in self._labels(choice) if (it := choice.in_domain(labels))]

    def _labels(self, choice: Choice) -> Iterator[Labels]:
        """Yield the labels of each domain that the choice may reach."""
        values = {key: found for key in self._keys if (found := self._values(choice, key))}
        for each in itertools.islice(itertools.product(*values.values()), _MAX_DOMAINS):
            yield dict(zip(values, each, strict=True))

    def _values(self, choice: Choice, key: str) -> Sequence[str]:
        catalogue, wanted = choice.catalogue, choice.requirements.get(key)
        if catalogue.defines(key):
            return catalogue.values(key, choice.candidates, choice.requirements)
        if wanted is None and key not in catalogue.known.keys:
            return ()
        wanted = wanted or ANY
        shown = wanted.listed or sorted(filter(wanted.accepts, self._shown(key)))
        return shown or [_UNNAMED]

    def _shown(self, key: str) -> set[str]:
        """Return the values that the cluster shows, for a label that the catalogue leaves open."""
        volumes = volume_binding.node_requirements(self._state, self._pod)
        asked = (it for terms in volumes for term in terms for it in term.requirements)
        named = (value for it in asked if it.key == key for value in it.values)
        return {*self._state.nodes.topology(key).values, *named}

    def _one_node_in_each(self) -> list[Node]:
        nodes: dict[tuple[tuple[str, str], ...], Node] = {}
        for choice in self._choices:
            for labels in self._labels(choice):
                key = tuple(labels.items())
                if key not in nodes and (part := choice.in_domain(labels)):
                    nodes[key] = part.node(part.cheapest())
        return list(nodes.values())

    def _with_nodes(self, parts: list[Choice]) -> tuple[ClusterState, list[str]]:
        nodes = [*(it.node(it.cheapest()) for it in parts), *self._domain_nodes]
        names = [f"new node {number}" for number in range(len(nodes))]
        grown = self._state.copy()
        grown.add_nodes(
            replace(node, name=name, labels={**node.labels, HOSTNAME: name})
            for node, name in zip(nodes, names, strict=True)
        )
        return grown, names[: len(parts)]


def _value(choice: Choice, key: str) -> str | None:
    values = choice.requirements.get(ALIASES.get(key, key))
    return values.example() if values else None
