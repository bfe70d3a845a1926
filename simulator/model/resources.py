"""How the requests and limits of containers add up to a pod's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from simulator.model.types import Json
from simulator.quantity import to_millis

Amounts: TypeAlias = Mapping[str, int]
"""Thousandths of a core, a byte or a device, by resource name."""

# When it scores, the scheduler charges these for a container that requests no cpu or memory.
_ASSUMED_REQUESTS: Amounts = {"cpu": to_millis("100m"), "memory": to_millis("200Mi")}


def parse_amounts(quantities: Json | None) -> dict[str, int]:
    return {name: to_millis(it) for name, it in quantities.items()} if quantities else {}


def scheduler_units(resource: str, millis: int) -> int:
    """Convert thousandths to the scheduler's units: millicores, and whole units of the rest."""
    return millis if resource == "cpu" else -(-millis // 1000)


def from_scheduler_units(resource: str, units: float) -> int:
    """Convert the scheduler's units to thousandths."""
    return int(units) * (1 if resource == "cpu" else 1000)


def total(*parts: Amounts) -> dict[str, int]:
    result: dict[str, int] = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = result.get(name, 0) + amount
    return result


def largest(*parts: Amounts) -> dict[str, int]:
    result: dict[str, int] = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = max(result.get(name, 0), amount)
    return result


@dataclass(frozen=True, slots=True)
class Container:
    name: str
    requests: Amounts
    limits: Amounts
    is_init: bool = False
    is_sidecar: bool = False

    @classmethod
    def parse(cls, name: str, resources: Json | None, *, is_init: bool, is_sidecar: bool) -> Self:
        limits = parse_amounts((resources or {}).get("limits"))
        requests = limits | parse_amounts((resources or {}).get("requests"))
        return cls(name, requests, limits, is_init, is_sidecar)


@dataclass(frozen=True, slots=True)
class PodResources:
    """A pod's containers, its pod-level resources and its overhead. Init containers come first."""

    containers: tuple[Container, ...]
    pod_requests: Amounts
    pod_limits: Amounts
    overhead: Amounts

    @classmethod
    def of(cls, containers: Iterable[Container], declared: Json, overhead: Json | None) -> Self:
        limits = parse_amounts(declared.get("limits"))
        requests = parse_amounts(declared.get("requests"))
        resources = cls(tuple(containers), requests, limits, parse_amounts(overhead))
        if not limits:
            return resources
        # The API server fills in a pod-level request from the containers, or else from the limit.
        summed = resources._peak([container.requests for container in resources.containers])
        inherited = {name: summed[name] for name in ("cpu", "memory") if name in summed}
        return replace(resources, pod_requests=limits | inherited | requests)

    @property
    def is_pod_level(self) -> bool:
        return bool(self.pod_requests or self.pod_limits)

    def requests(self, assumed: Amounts | None = None) -> dict[str, int]:
        """Return the pod's requests, with `assumed` in place of those that a container lacks."""
        parts = [{**(assumed or {}), **container.requests} for container in self.containers]
        return total({**self._peak(parts), **self.pod_requests}, self.overhead)

    def limits(self) -> dict[str, int]:
        limits = {**self._peak([it.limits for it in self.containers]), **self.pod_limits}
        return {name: n and n + self.overhead.get(name, 0) for name, n in limits.items()}

    def non_zero_requests(self) -> dict[str, int]:
        """Return the requests that scoring uses, with defaults for missing cpu and memory."""
        if not self.pod_requests:
            return self.requests(_ASSUMED_REQUESTS)
        stated = self.requests()
        return self.requests({k: v for k, v in _ASSUMED_REQUESTS.items() if k not in stated})

    def _peak(self, parts: Sequence[Amounts]) -> dict[str, int]:
        """Return the most that is held at once. An init container runs beside earlier sidecars."""
        running: dict[str, int] = {}
        peak: dict[str, int] = {}
        for container, part in zip(self.containers, parts, strict=True):
            if container.is_init and not container.is_sidecar:
                peak = largest(peak, total(running, part))
            else:
                running = total(running, part)
        return largest(running, peak) if peak else running
