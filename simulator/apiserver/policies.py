"""The cluster's LimitRanges, ResourceQuotas and PriorityClasses, and how they apply to a pod."""

import sys
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeAlias

from simulator.apiserver import limit_ranges
from simulator.apiserver.limit_ranges import LimitRange, OutOfRange
from simulator.apiserver.quotas import OverQuota, Quota, Unspecified
from simulator.model.pod import Candidate
from simulator.model.state import ClusterState
from simulator.model.types import Json, object_key

KINDS = frozenset({"LimitRange", "ResourceQuota", "PriorityClass"})

Refusal: TypeAlias = OutOfRange | Unspecified | OverQuota


class Allowance(NamedTuple):
    """How many pods of one shape the API server would create, and why it refuses the next."""

    pods: int
    refusals: tuple[Refusal, ...]


class PriorityClass(NamedTuple):
    value: int
    preempts: bool
    is_default: bool

    @classmethod
    def parse(cls, obj: Json) -> Self:
        preempts = obj.get("preemptionPolicy") != "Never"
        return cls(int(obj["value"]), preempts, bool(obj.get("globalDefault")))


@dataclass
class Policies:
    """The policy objects, by namespace and name. PriorityClasses have only a name."""

    limit_ranges: dict[tuple[str, str], LimitRange] = field(default_factory=dict)
    quotas: dict[tuple[str, str], Quota] = field(default_factory=dict)
    priority_classes: dict[str, PriorityClass] = field(default_factory=dict)

    @property
    def allow_anything(self) -> bool:
        return not (self.quotas or self.limit_ranges)

    def copy(self) -> "Policies":
        return Policies(self.limit_ranges.copy(), self.quotas.copy(), self.priority_classes.copy())

    def add(self, obj: Json) -> bool:
        """Add or replace an object. Return False if no more than a usage has changed."""
        key = object_key(obj)
        match obj["kind"]:
            case "LimitRange":
                self.limit_ranges[key] = LimitRange.parse(obj)
            case "ResourceQuota":
                known, self.quotas[key] = self.quotas.get(key), Quota.parse(obj)
                return not known or known.freed() != self.quotas[key].freed()
            case "PriorityClass":
                self.priority_classes[key[1]] = PriorityClass.parse(obj)
        return True

    def remove(self, kind: str, key: tuple[str, str]) -> None:
        match kind:
            case "LimitRange":
                self.limit_ranges.pop(key, None)
            case "ResourceQuota":
                self.quotas.pop(key, None)
            case "PriorityClass":
                self.priority_classes.pop(key[1], None)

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
