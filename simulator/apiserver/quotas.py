"""ResourceQuotas: what they charge for a pod, and whether they have room for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from simulator.model.footprint import Footprint
from simulator.model.labels import Requirement
from simulator.model.resources import Amounts, parse_amounts
from simulator.model.state import ClusterState
from simulator.model.types import Json, object_key

_ONE = 1000
_COMPUTE = ("cpu", "memory")


@dataclass(frozen=True)
class Unspecified:
    """A quota tracks `resource`, such as `limits.cpu`, and these containers do not state it."""

    quota: str
    resource: str
    containers: tuple[str, ...]


@dataclass(frozen=True)
class OverQuota:
    """One more pod would exceed a quota. Amounts are in thousandths."""

    quota: str
    resource: str
    wanted: int
    used: int
    hard: int


@dataclass(frozen=True)
class Quota:
    namespace: str
    name: str
    hard: Amounts
    reported: Amounts  # `status.used`
    scopes: tuple[Requirement, ...]

    @classmethod
    def parse(cls, quota: Json) -> Self:
        spec, status = quota.get("spec") or {}, quota.get("status") or {}
        scopes = [Requirement(scope, "Exists") for scope in spec.get("scopes") or ()]
        for expression in (spec.get("scopeSelector") or {}).get("matchExpressions") or ():
            scopes.append(Requirement.parse({**expression, "key": expression["scopeName"]}))
        return cls(
            *object_key(quota),
            parse_amounts(spec.get("hard") or status.get("hard")),
            parse_amounts(status.get("used")),
            tuple(scopes),
        )

    def freed(self) -> Self:
        """Return the quota with no usage reported."""
        return replace(self, reported={})

    def covers(self, pod: Footprint) -> bool:
        return _covers(self.namespace, self.scopes, pod)

    def used(self, state: ClusterState, extra: Iterable[Footprint]) -> Counter[str]:
        """Return the usage, with the simulated pods and the `extra` ones.

        For real pods it is the larger of the quota's status and their sum, since the status lags
        behind the pods and a snapshot may leave pods out.
        """
        real, simulated = (
            state.sum_pods(_Charges(self.namespace, self.scopes, it)) for it in (False, True)
        )
        used = (real | Counter(self.reported)) + simulated
        for pod in filter(self.covers, extra):
            used.update(charges(pod))
        return used

    def unspecified(self, pod: Footprint) -> Iterator[Unspecified]:
        """Yield each resource that the quota tracks and some container does not state."""
        if pod.resources.is_pod_level:
            return
        for tracked in self.hard:
            kind, _, resource = tracked.rpartition(".")
            if resource in _COMPUTE and kind in ("", "requests", "limits"):
                lacking = tuple(
                    container.name
                    for container in pod.resources.containers
                    if resource
                    not in (container.limits if kind == "limits" else container.requests)
                )
                if lacking:
                    yield Unspecified(self.name, tracked, lacking)

    def room(self, pod: Footprint, used: Amounts) -> Iterator[tuple[int, OverQuota]]:
        """Yield, for each charged resource, how many such pods fit and what stops the next."""
        for resource, wanted in charges(pod).items():
            if wanted and resource in self.hard:
                taken, hard = used.get(resource, 0), self.hard[resource]
                count = max(hard - taken, 0) // wanted
                yield count, OverQuota(self.name, resource, wanted, taken + count * wanted, hard)


@dataclass(frozen=True, slots=True)
class _Charges:
    """What a real pod, or a simulated one, costs in the quotas that have these scopes."""

    namespace: str
    scopes: tuple[Requirement, ...]
    of_simulated: bool

    def __call__(self, pod: Footprint, is_simulated: bool) -> Amounts:
        counts = is_simulated == self.of_simulated and _covers(self.namespace, self.scopes, pod)
        return charges(pod) if counts else {}


@lru_cache(maxsize=4096)
def charges(pod: Footprint) -> Amounts:
    """Return what a pod costs, under each name that a quota can track it by."""
    charged = {"pods": _ONE, "count/pods": _ONE}
    for resource, amount in pod.resources.requests().items():
        charged[f"requests.{resource}"] = amount
        if "/" not in resource:
            charged[resource] = amount
    for resource, amount in pod.resources.limits().items():
        if resource in (*_COMPUTE, "ephemeral-storage"):
            charged[f"limits.{resource}"] = amount
    return charged


def _covers(namespace: str, scopes: Iterable[Requirement], pod: Footprint) -> bool:
    return pod.namespace == namespace and all(_in_scope(it, pod) for it in scopes)


def _in_scope(scope: Requirement, pod: Footprint) -> bool:
    match scope.key:
        case "Terminating" | "NotTerminating":
            return pod.has_deadline == (scope.key == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return _is_best_effort(pod) == (scope.key == "BestEffort")
        case "PriorityClass":
            return scope.accepts(pod.priority_class)
        case "CrossNamespacePodAffinity":
            return any(term.crosses_namespaces for term in pod.terms)
    return False


def _is_best_effort(pod: Footprint) -> bool:
    stated = [pod.resources.pod_requests, pod.resources.pod_limits]
    for container in pod.resources.containers:
        stated += container.requests, container.limits
    return not any(amounts.get(resource) for amounts in stated for resource in _COMPUTE)
