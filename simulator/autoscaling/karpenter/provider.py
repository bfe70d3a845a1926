"""Karpenter as a provider of new nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator import framework
from simulator.autoscaling.karpenter.choices import Choice
from simulator.autoscaling.karpenter.findings import Finding, find
from simulator.autoscaling.karpenter.in_flight import on_their_way
from simulator.autoscaling.karpenter.objects import KarpenterObjects
from simulator.autoscaling.karpenter.pools import Pool, pools_in
from simulator.autoscaling.karpenter.preferences import objections, tries
from simulator.autoscaling.karpenter.topology import Domains
from simulator.autoscaling.provider import NODES, Offer, PoolKind, PoolLimit, PoolStatus
from simulator.model.pod import Candidate
from simulator.model.resources import from_scheduler_units
from simulator.model.state import ClusterState
from simulator.rejections import Rejection


class NewNode(NamedTuple):
    """The NodeClaim that Karpenter would create for a pod."""

    pool: str
    instance_types: list[str]
    """The names of the candidates, sorted."""


@dataclass(frozen=True)
class Karpenter:
    """The `Provider` that offers the nodes which Karpenter would launch."""

    objects: KarpenterObjects
    takes_first_offer = True

    def new_node_for(self, state: ClusterState, pod: Candidate) -> NewNode | None:
        """Return Karpenter's choice for a pod that no node has room for, or None if it refuses."""
        for domains, parts in self._choices(state, pod):
            first = parts[0]
            candidates = np.any([it.candidates for it in ([first] if domains.spread else parts)], 0)
            return NewNode(first.pool.name, first.catalogue.types.names_of(candidates))
        return None

    def can_grow(self, state: ClusterState) -> bool:
        return bool(self.objects.claims) or any(it.is_usable for it in self.objects.pools.values())

    def offers(self, state: ClusterState, pod: Candidate, count: int) -> Iterator[Offer]:
        yield from on_their_way(state, pools_in(state, self.objects), pod)
        for domains, parts in self._choices(state, pod, lambda it: it.is_of_use_to(pod)):
            for choice in parts:
                yield domains.offer(choice, count)

    def rejections(self, state: ClusterState, pod: Candidate) -> Iterator[Rejection]:
        return (it.rejection for it in self._findings(state, pod) if it.rejection)

    def limits(self, state: ClusterState, pod: Candidate) -> Iterator[PoolLimit]:
        return (limit for it in self._findings(state, pod) for limit in it.limits)

    def doubts(self, state: ClusterState, pod: Candidate) -> Iterator[str]:
        yield from (note for (kind, _), note in self.objects.faults.items() if kind == "NodePool")
        yield from (it.doubt for it in self._findings(state, pod) if it.doubt)

    def statuses(self, state: ClusterState) -> Iterator[PoolStatus]:
        return map(_status, pools_in(state, self.objects))

    def _choices(
        self, state: ClusterState, pod: Candidate, keep: Callable[[Choice], bool] = lambda _: True
    ) -> Iterator[tuple[Domains, list[Choice]]]:
        """Yield each pool's choice, split by domain, for the first try that any pool can meet."""
        every_pool = pools_in(state, self.objects)
        pools = [
            pool
            for pool in every_pool
            if pool.spec.is_usable and not objections(pod.constraints, pool.types.catalogue.known)
        ]
        for attempt in tries(pod.constraints):
            unlimited = filter(None, (Choice.unlimited(pool, attempt, pod) for pool in pools))
            limited = filter(None, map(Choice.within_limits, unlimited))
            domains = Domains(state, pod, filter(keep, limited), every_pool)
            is_met = False
            for parts in domains:
                is_met = True
                yield domains, parts
            if is_met:
                return

    def _findings(self, state: ClusterState, pod: Candidate) -> list[Finding]:
        key = find, self.objects, framework.equivalence_key(state, pod)
        pools = pools_in(state, self.objects)
        return state.cached(key, lambda: [find(state, it, pod, pools) for it in pools])


def _status(pool: Pool) -> PoolStatus:
    spec, template, catalogue = pool.spec, pool.spec.template, pool.types.catalogue
    problem = spec.closed or spec.not_ready
    prices = {node.name: catalogue.price_of(node.labels) for node in pool.nodes}
    return PoolStatus(
        pool.name,
        PoolKind.KARPENTER,
        tuple(node.name for node in (*pool.nodes, *pool.simulated)),
        spec.limits,
        {
            it: from_scheduler_units(it, pool.used(it))
            for it in (NODES, "cpu", "memory", *spec.limits)
        },
        template.labels,
        template.taints,
        tuple(map(str, template.expressions)),
        problem or (None if catalogue else "its instance types are not known"),
        spec.consolidate_after,
        {name: price for name, price in prices.items() if price is not None},
    )
