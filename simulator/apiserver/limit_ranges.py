"""LimitRanges: default requests and limits, and bounds on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

from simulator.model.footprint import Footprint
from simulator.model.resources import Amounts, parse_amounts
from simulator.model.types import Json


@dataclass(frozen=True)
class OutOfRange:
    """A LimitRange refuses the pod. Amounts, and ratios too, are in thousandths."""

    limit_range: str
    container: str | None  # None if the bound is on the whole pod.
    resource: str
    rule: Literal["min", "max", "maxLimitRequestRatio", "default"]
    bound: int
    request: int | None
    limit: int | None


@dataclass(frozen=True)
class _Item:
    kind: str
    minimum: Amounts
    maximum: Amounts
    ratio: Amounts
    default_limits: Amounts
    default_requests: Amounts

    @classmethod
    def parse(cls, item: Json) -> Self:
        minimum, maximum = parse_amounts(item.get("min")), parse_amounts(item.get("max"))
        limits = maximum | parse_amounts(item.get("default"))
        requests = minimum | limits | parse_amounts(item.get("defaultRequest"))
        ratio = parse_amounts(item.get("maxLimitRequestRatio"))
        return cls(item["type"], minimum, maximum, ratio, limits, requests)

    def broken_rules(
        self, requests: Amounts, limits: Amounts
    ) -> Iterator[tuple[str, Literal["min", "max", "maxLimitRequestRatio"], int]]:
        for resource, least in self.minimum.items():
            request = requests.get(resource)
            if request is None or min(request, limits.get(resource, request)) < least:
                yield resource, "min", least
        for resource, most in self.maximum.items():
            limit = limits.get(resource)
            if limit is None or max(limit, requests.get(resource, 0)) > most:
                yield resource, "max", most
        for resource, ratio in self.ratio.items():
            request, limit = requests.get(resource), limits.get(resource)
            if not request or not limit or limit * 1000 > request * ratio:
                yield resource, "maxLimitRequestRatio", ratio


@dataclass(frozen=True, eq=False)
class LimitRange:
    name: str
    items: tuple[_Item, ...]

    @classmethod
    def parse(cls, limit_range: Json) -> Self:
        items = (limit_range.get("spec") or {}).get("limits") or ()
        return cls(limit_range["metadata"]["name"], tuple(map(_Item.parse, items)))

    def items_for(self, kind: str) -> list[_Item]:
        return [item for item in self.items if item.kind == kind]


@lru_cache(maxsize=1024)
def with_defaults(pod: Footprint, ranges: tuple[LimitRange, ...]) -> Footprint:
    """Return the footprint with the ranges' default requests and limits filled in."""
    containers = pod.resources.containers
    for limit_range in ranges:
        for item in limit_range.items_for("Container"):
            containers = tuple(
                replace(
                    container,
                    requests={**item.default_requests, **container.requests},
                    limits={**item.default_limits, **container.limits},
                )
                for container in containers
            )
    return replace(pod, resources=replace(pod.resources, containers=containers))


def violations(pod: Footprint, ranges: Sequence[LimitRange]) -> Iterator[OutOfRange]:
    """Yield every bound that a pod breaks. It must already have its defaults."""
    resources = replace(pod.resources, overhead={})
    for limit_range in ranges:
        for container in resources.containers:
            for item in limit_range.items_for("Container"):
                yield from _check(
                    limit_range, item, container.name, container.requests, container.limits
                )
        for item in limit_range.items_for("Pod"):
            yield from _check(limit_range, item, None, resources.requests(), resources.limits())


def _check(
    owner: LimitRange, item: _Item, container: str | None, requests: Amounts, limits: Amounts
) -> Iterator[OutOfRange]:
    broken = set()
    for resource, rule, bound in item.broken_rules(requests, limits):
        broken.add(resource)
        request, limit = requests.get(resource), limits.get(resource)
        yield OutOfRange(owner.name, container, resource, rule, bound, request, limit)
    if container is None:
        return
    # A default limit is applied even where it is below the request, which makes the pod invalid.
    for resource, limit in item.default_limits.items():
        request = requests.get(resource, 0)
        if resource not in broken and request > limit == limits.get(resource):
            yield OutOfRange(owner.name, container, resource, "default", limit, request, limit)
