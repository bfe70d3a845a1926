"""The instance types that a pool allows, and the room that DaemonSets leave on each.

None of it depends on the cluster's nodes or on a pool's usage, so it is cached across changes.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.daemon_sets import DaemonSet
from simulator.autoscaling.karpenter.node_pools import ClaimTemplate
from simulator.autoscaling.karpenter.requirements import (
    Requirements,
    intersection,
    is_compatible,
    requirements_of,
)
from simulator.model.footprint import Footprint, HostPort
from simulator.model.labels import Requirement
from simulator.model.types import Mask, Vector


class Match(NamedTuple):
    """A pool's and a pod's requirements together, and the types that meet them."""

    requirements: Requirements
    types: Mask


@dataclass(frozen=True, eq=False)
class PoolTypes:
    """One catalogue as one pool sees it. Callers must not alter the arrays that it returns."""

    template: ClaimTemplate
    catalogue: Catalogue
    allowed: Mask
    daemons: Mapping[DaemonSet, Mask]
    """Each DaemonSet, with the types on which Karpenter leaves room for it."""
    _free: dict[str, Vector] = field(default_factory=dict)

    def free(self, resource: str) -> Vector:
        """Return what the DaemonSets leave of a resource on each type."""
        if resource not in self._free:
            taken = (it.footprint.requests.get(resource, 0) * on for it, on in self.daemons.items())
            self._free[resource] = self.catalogue.allocatable_of(resource) - sum(taken)
        return self._free[resource]

    def overhead_on_all(self, resource: str) -> float:
        """Return what the DaemonSets that choose no nodes request of a resource."""
        return sum(it.footprint.requests.get(resource, 0) for it in self.daemons if it.is_on_all)

    def holding(self, port: HostPort) -> Mask:
        """Return the types on which a DaemonSet holds the port."""
        held = np.zeros(len(self.catalogue), np.bool_)
        for daemon, types in self.daemons.items():
            if any(map(port.clashes_with, daemon.footprint.ports)):
                held |= types
        return held

    def room(self, pod: Footprint) -> Vector:
        """Return how many such pods a new node of each type has the resources for."""
        counts = (self.free(name) / amount for name, amount in pod.requests.items())
        room: Vector = np.floor(reduce(np.minimum, counts))
        for port in pod.ports:
            room[self.holding(port)] = 0
        return room


@lru_cache(maxsize=2048)
def match(pool: PoolTypes, expressions: tuple[Requirement, ...]) -> Match | None:
    """Narrow a pool by a pod's requirements, or return None if they conflict with the pool's."""
    own, wanted = pool.template.requirements, requirements_of(expressions)
    if not is_compatible(own, wanted, pool.catalogue.known.keys):
        return None
    both = intersection(own, wanted)
    return Match(both, pool.allowed & pool.catalogue.matching(both))


@lru_cache(maxsize=1024)
def offered_values(pool: PoolTypes, key: str) -> tuple[str, ...]:
    """Return the values of a label that the pool's nodes are known to be able to have."""
    own = pool.template.requirements
    if pool.catalogue.defines(key):
        return tuple(pool.catalogue.values(key, pool.allowed, own))
    return tuple(own[key].listed) if key in own else ()


def too_few_values(
    template: ClaimTemplate, catalogue: Catalogue, types: Mask, requirements: Requirements
) -> dict[str, int]:
    """Return each key whose `minValues` the types don't reach, with the count that they do."""
    short = {}
    for key, needed in template.min_values.items():
        counts = [len(catalogue.values(key, types, {}))] if catalogue.defines(key) else []
        if listed := requirements[key].listed:  # The API server checks this of a NodeClaim.
            counts.append(len(listed))
        if (count := min(counts, default=needed)) < needed:
            short[key] = count
    return short


@lru_cache(maxsize=256)
def prepare(
    pools: tuple[tuple[ClaimTemplate, Catalogue, tuple[DaemonSet, ...]], ...],
) -> list[PoolTypes]:
    """Work out the types of pools that Karpenter considers together, given in its order."""
    prepared = []
    lost = Counter[DaemonSet]()  # How many of its terms.
    for template, catalogue, daemon_sets in pools:
        allowed = catalogue.matching(template.requirements)
        is_skipped = too_few_values(template, catalogue, allowed, template.requirements)
        daemons = {}
        for daemon in () if is_skipped else daemon_sets:
            if daemon.tolerates(template.taints):
                terms = (_types_for(it, template, catalogue) for it in daemon.terms[lost[daemon] :])
                daemons[daemon], count = _with_terms_lost(terms, allowed)
                lost[daemon] += count
        prepared.append(PoolTypes(template, catalogue, allowed, daemons))
    return prepared


def _types_for(term: Requirements, template: ClaimTemplate, catalogue: Catalogue) -> Mask:
    is_possible = is_compatible(template.requirements, term, catalogue.known.keys)
    return catalogue.matching(term) & is_possible


def _with_terms_lost(matches: Iterable[Mask], allowed: Mask) -> tuple[Mask, int]:
    """Return the types that count a DaemonSet, and how many of its required terms are lost.

    Karpenter goes through the types in order. Once a term other than the last has failed for one,
    it is dropped for all later types and pools.
    """
    *earlier, last = matches
    start = 0
    for lost, matching in enumerate(earlier):
        failing = np.flatnonzero((allowed & ~matching)[start:])
        if not len(failing):
            return allowed, lost
        start += int(failing[0])
    return allowed & (last | (np.arange(len(allowed)) < start)), len(earlier)
