"""PriorityClasses, and the priority and preemption policy that the API server gives a pod."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from simulator.model.footprint import Footprint
from simulator.model.state import ClusterState
from simulator.model.types import Json

_HIGHEST_USER_PRIORITY = 10**9
_SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2 * 10**9,
    "system-node-critical": 2 * 10**9 + 1000,
}


class PriorityClass(NamedTuple):
    value: int
    preempts: bool
    is_default: bool

    @classmethod
    def parse(cls, obj: Json) -> Self:
        preempts = obj.get("preemptionPolicy") != "Never"
        return cls(int(obj["value"]), preempts, bool(obj.get("globalDefault")))


@dataclass(frozen=True)
class UnknownPriorityClass:
    """The pod names a PriorityClass that the cluster lacks."""

    name: str
    known: tuple[str, ...]  # The cluster's classes, other than the system's.


def unknown_class(
    state: ClusterState, classes: Mapping[str, PriorityClass], pod: Footprint
) -> Iterator[UnknownPriorityClass]:
    """Yield a refusal if the pod's class is missing, and the cluster's classes were all listed."""
    name = pod.priority_class
    is_missing = name not in classes and name not in _SYSTEM_PRIORITIES
    if name and is_missing and state.listing.covers("PriorityClass"):
        yield UnknownPriorityClass(name, tuple(sorted(classes.keys() - _SYSTEM_PRIORITIES)))


class Priorities:
    """Resolves pods' priorities.

    A snapshot may lack PriorityClasses, so a class is also learnt from its pods. One with no pods
    either is guessed to be the highest that a user can make.
    """

    def __init__(self, state: ClusterState, classes: Mapping[str, PriorityClass]) -> None:
        self._values: dict[str | None, int] = {None: 0} | _SYSTEM_PRIORITIES
        self._never_preempting: set[str | None] = set()
        learnt = {
            name: value
            for value, name in state.priorities
            if name and name not in classes and value is not None
        }
        for pod, _ in state.footprint_counts if learnt else ():
            if not pod.preempts and pod.priority_class in learnt:
                self._never_preempting.add(pod.priority_class)
        declared: dict[str | None, PriorityClass] = dict(classes.items())
        if defaults := [it for it in classes.values() if it.is_default]:
            declared[None] = min(defaults)  # Of several, the API server takes the lowest.
        self._values |= learnt.items()
        self._values |= {name: it.value for name, it in declared.items()}
        self._never_preempting |= {name for name, it in declared.items() if not it.preempts}
        self.lowest = min((self._value(*it) for it in state.priorities), default=sys.maxsize)
        """The lowest priority of any pod in the cluster."""

    @classmethod
    def of_cluster(cls, state: ClusterState, classes: Mapping[str, PriorityClass]) -> Self:
        """Return the cluster's priorities, which are cached until it changes."""
        return state.cached(("priorities",), lambda: cls(state, classes))

    def of(self, pod: Footprint) -> int:
        return self._value(pod.priority, pod.priority_class)

    def is_known(self, pod: Footprint) -> bool:
        """Whether the pod's priority is more than a guess."""
        return pod.priority is not None or pod.priority_class in self._values

    def can_preempt(self, pod: Footprint) -> bool:
        """Whether the pod may preempt, and the cluster has a pod of lower priority."""
        may_preempt = pod.preempts and pod.priority_class not in self._never_preempting
        return may_preempt and self.lowest < self.of(pod)

    def _value(self, stated: int | None, class_name: str | None) -> int:
        return self._values.get(class_name, _HIGHEST_USER_PRIORITY) if stated is None else stated
