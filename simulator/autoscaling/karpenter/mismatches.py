"""Why a pool has no instance type for a pod: taints, labels, sizes, ports and `minValues`."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from simulator.autoscaling.karpenter.catalogue import STORAGE
from simulator.autoscaling.karpenter.gaps import Gap, gaps
from simulator.autoscaling.karpenter.pool_types import PoolTypes, match, too_few_values
from simulator.autoscaling.karpenter.preferences import Try
from simulator.autoscaling.karpenter.requirements import (
    Requirements,
    intersection,
    is_compatible,
    key_of,
    requirements_of,
)
from simulator.autoscaling.provider import least_capacity
from simulator.causes import Cause, Insufficient, LabelMismatch, PortTaken, UntoleratedTaint
from simulator.model.labels import HOSTNAME, Requirement
from simulator.model.pod import Candidate
from simulator.model.resources import from_scheduler_units, scheduler_units
from simulator.model.types import Mask
from simulator.rejections import PoolCannotServe, PoolCause, Shortfall

# The labels that give a type's size, each with its resource and its unit.
_SIZE_LABELS = {
    f"{prefix}-{resource}": (resource, unit)
    for prefix in ("instance", "sku")
    for resource, unit in (("cpu", 1000), ("memory", 2**20))
}


class Mismatches:
    """All that certainly keeps a pool from serving one of a pod's required terms.

    Where the catalogue has a `gap`, only the causes that hold for any instance type are found.
    """

    def __init__(self, types: PoolTypes, attempt: Try, pod: Candidate) -> None:
        self._types, self._pod = types, pod
        taints = attempt.untolerated(types.template.taints)
        self.causes: list[Cause | PoolCause] = [UntoleratedTaint(it) for it in taints]
        self.shortfalls: list[Shortfall] = []
        self.labels: dict[str, tuple[str, ...]] = {}
        compatible = self._compatible(attempt.expressions)
        requirements = intersection(types.template.requirements, requirements_of(compatible))
        self.gap = next(map(Gap, gaps(types, requirements)), None)
        """What Berth would have to know to say more."""
        if self.gap:
            self._add_shortfalls(self._beyond_bounds(requirements))
        elif types.allowed.any():
            self._find_in_catalogue(compatible)
        else:
            self.causes.append(PoolCannotServe("no instance type meets its own requirements"))

    def _compatible(self, expressions: tuple[Requirement, ...]) -> list[Requirement]:
        """Return the expressions that the pool's own requirements allow, and blame the others."""
        template, known = self._types.template, self._types.catalogue.known
        keys = set(map(key_of, expressions))
        possible = known.keys | {it for it in keys if known.may_include(it, template.provider)}
        kept: list[Requirement] = []
        for expression in expressions:
            if is_compatible(template.requirements, requirements_of([*kept, expression]), possible):
                kept.append(expression)
            else:
                own = template.requirements.get(key := key_of(expression))
                self._blame(expression, own.listed if own and key != HOSTNAME else [])
        return kept

    def _find_in_catalogue(self, expressions: list[Requirement]) -> None:
        types, catalogue = self._types, self._types.catalogue
        kept: tuple[Requirement, ...] = ()
        requirements, left = types.template.requirements, types.allowed
        for expression in expressions:
            if (narrower := match(types, (*kept, expression))) and narrower.types.any():
                kept, (requirements, left) = (*kept, expression), narrower
            else:
                self._blame(expression, catalogue.values(key_of(expression), left, requirements))
        for port in self._pod.footprint.ports:
            if (free := left & ~types.holding(port)).any():
                left = free
            else:
                self.causes.append(PortTaken(port))
        requests = self._pod.footprint.requests
        certain = {name: it for name, it in requests.items() if name not in catalogue.uncertain}
        if self._add_shortfalls(self._too_small(left, certain)):
            return
        if self._too_small(left, requests):
            unsure = " or ".join(sorted(requests.keys() - certain.keys()))
            self.gap = Gap(f"how much {unsure} its nodes have", is_in_class=STORAGE in unsure)
            return
        left = left & self._fitting(requests)
        for key, count in too_few_values(types.template, catalogue, left, requirements).items():
            needed = types.template.min_values[key]
            why = f"its minValues asks for {needed} values of {key}, and the pod leaves {count}"
            fix = f"lower its `minValues` for {key} to {count}" if count else ""
            self.causes.append(PoolCannotServe(why, fix))

    def _too_small(self, left: Mask, requests: Mapping[str, float]) -> list[Shortfall]:
        """Return each resource that no type has enough of, or else those that the nearest lacks."""
        if (left & self._fitting(requests)).any():
            return []
        types, rows = self._types, np.flatnonzero(left)
        rows = rows[np.argsort(types.catalogue.costs[rows].min(axis=1), kind="stable")]
        shares = {name: types.free(name)[rows] / amount for name, amount in requests.items()}
        best = {name: it.argmax() for name, it in shares.items() if it.max() < 1}
        if not best:
            nearest = np.min(list(shares.values()), axis=0).argmax()
            best = {name: nearest for name, it in shares.items() if it[nearest] < 1}
        return [self._shortfall(name, int(rows[index])) for name, index in best.items()]

    def _fitting(self, requests: Mapping[str, float]) -> Mask:
        enough = [self._types.free(name) >= amount for name, amount in requests.items()]
        fitting: Mask = np.logical_and.reduce(enough)
        return fitting

    def _shortfall(self, resource: str, row: int) -> Shortfall:
        catalogue, free = self._types.catalogue, max(self._types.free(resource)[row], 0)
        allocatable = catalogue.allocatable_of(resource)[row]
        return self._short_of(
            resource, free, allocatable, catalogue.names[row] if allocatable else None
        )

    def _beyond_bounds(self, requirements: Requirements) -> list[Shortfall]:
        """Return the resources of which the pod needs more than the labels of size allow."""
        return [
            self._short_of(resource, free, size)
            for resource, size in _sizes(requirements)
            if (free := max(size - self._types.overhead_on_all(resource), 0))
            < self._pod.footprint.requests.get(resource, 0)
        ]

    def _short_of(
        self, resource: str, free: float, allocatable: float, instance_type: str | None = None
    ) -> Shortfall:
        amounts = self._pod.footprint.requests[resource], free, allocatable
        wanted, free, allocatable = (from_scheduler_units(resource, it) for it in amounts)
        return Shortfall(resource, wanted, free, allocatable, instance_type)

    def _add_shortfalls(self, shortfalls: list[Shortfall]) -> bool:
        self.shortfalls += shortfalls
        self.causes += [Insufficient(it.resource) for it in shortfalls]
        return bool(shortfalls)

    def _blame(self, expression: Requirement, offered: list[str]) -> None:
        self.causes.append(
            LabelMismatch(expression, expression in self._pod.constraints.node_selector)
        )
        self.labels[expression.key] = tuple(offered)


def _sizes(requirements: Requirements) -> Iterator[tuple[str, float]]:
    """Yield the most that a node can have allocatable, for each resource that a label bounds."""
    for key, values in requirements.items():
        domain, _, name = key.rpartition("/")
        is_providers = domain.startswith(("karpenter.", "eks."))
        if is_providers and name in _SIZE_LABELS and math.isfinite(largest := values.largest()):
            resource, unit = _SIZE_LABELS[name]
            yield resource, largest * unit - scheduler_units(resource, least_capacity(resource, 0))
