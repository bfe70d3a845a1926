"""The cluster's policy objects, and whether the API server creates a pod under them."""

import sys
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from simulator.apiserver import limit_ranges
from simulator.apiserver.disruption_budgets import DisruptionBudget
from simulator.apiserver.limit_ranges import LimitRange, OutOfRange
from simulator.apiserver.priorities import PriorityClass, UnknownPriorityClass, unknown_class
from simulator.apiserver.quotas import OverQuota, Quota, Unspecified
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Json, object_key

KINDS = frozenset({"LimitRange", "ResourceQuota", "PriorityClass", "PodDisruptionBudget"})

Refusal: TypeAlias = OutOfRange | Unspecified | OverQuota | UnknownPriorityClass


class Allowance(NamedTuple):
    """How many pods of one shape the API server would create, and why it refuses the next."""

    pods: int
    refusals: tuple[Refusal, ...]


@dataclass
class Policies:
    """The policy objects, by namespace and name. PriorityClasses have only a name."""

    limit_ranges: dict[tuple[str, str], LimitRange] = field(default_factory=dict)
    quotas: dict[tuple[str, str], Quota] = field(default_factory=dict)
    priority_classes: dict[str, PriorityClass] = field(default_factory=dict)
    disruption_budgets: dict[tuple[str, str], DisruptionBudget] = field(default_factory=dict)

    def may_refuse(self, pod: Candidate) -> bool:
        """Return False if `allowance` surely has no limit for the pod. It costs far less."""
        return bool(self.quotas or self.limit_ranges or pod.footprint.priority_class)

    def copy(self) -> "Policies":
        return Policies(
            self.limit_ranges.copy(),
            self.quotas.copy(),
            self.priority_classes.copy(),
            self.disruption_budgets.copy(),
        )

    def add(self, obj: Json) -> bool:
        """Add or replace an object. Return False if it can't change what fits an idle cluster."""
        key = object_key(obj)
        match obj["kind"]:
            case "LimitRange":
                self.limit_ranges[key] = LimitRange.parse(obj)
            case "ResourceQuota":
                known, self.quotas[key] = self.quotas.get(key), Quota.parse(obj)
                return not known or known.freed() != self.quotas[key].freed()
            case "PriorityClass":
                self.priority_classes[key[1]] = PriorityClass.parse(obj)
            case "PodDisruptionBudget":
                self.disruption_budgets[key] = DisruptionBudget.parse(obj)
                return False
        return True

    def remove(self, kind: str, key: tuple[str, str]) -> None:
        match kind:
            case "LimitRange":
                self.limit_ranges.pop(key, None)
            case "ResourceQuota":
                self.quotas.pop(key, None)
            case "PriorityClass":
                self.priority_classes.pop(key[1], None)
            case "PodDisruptionBudget":
                self.disruption_budgets.pop(key, None)

    def with_quotas_freed(self) -> "Policies":
        freed = {key: quota.freed() for key, quota in self.quotas.items()}
        return replace(self.copy(), quotas=freed)

    def candidate(self, pod: Json) -> Candidate:
        """Parse the pod as the scheduler would get it, with every default filled in."""
        return self.with_defaults(Candidate.parse(pod))

    def with_defaults(self, candidate: Candidate) -> Candidate:
        if ranges := self._ranges_in(candidate.namespace):
            footprint = limit_ranges.with_defaults(candidate.footprint, ranges)
            return candidate._replace(footprint=footprint)
        return candidate

    def allowance(self, state: ClusterState, pod: Candidate, *earlier: Candidate) -> Allowance:
        """Return how many pods like `pod` may be created, once the `earlier` ones have been."""
        footprint = pod.footprint
        quotas = [quota for quota in self.quotas.values() if quota.covers(footprint)]
        faults: tuple[Refusal, ...] = (
            *unknown_class(state, self.priority_classes, footprint),
            *limit_ranges.violations(footprint, self._ranges_in(pod.namespace)),
            *(fault for quota in quotas for fault in quota.unspecified(footprint)),
        )
        if faults:
            return Allowance(0, faults)
        extra = [it.footprint for it in earlier]
        rooms = [room for it in quotas for room in it.room(footprint, it.used(state, extra))]
        fewest = min((count for count, _ in rooms), default=sys.maxsize)
        return Allowance(fewest, tuple(refusal for count, refusal in rooms if count == fewest))

    def _ranges_in(self, namespace: str) -> tuple[LimitRange, ...]:
        if not self.limit_ranges:
            return ()
        return tuple(it for key, it in self.limit_ranges.items() if key[0] == namespace)
