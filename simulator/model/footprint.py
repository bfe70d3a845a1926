"""What a pod takes up once it exists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from simulator.model.affinity import AffinityTerm, named_labels, parse_term, raw_terms
from simulator.model.resources import (
    Amounts,
    Container,
    PodResources,
    largest,
    parse_amounts,
    scheduler_units,
)
from simulator.model.taints import Toleration, parse_tolerations
from simulator.model.types import Json, Labels

ANY_ADDRESS = "0.0.0.0"
# Summed for each node beside the real resources. See `PodResources.non_zero_requests`. They are
# kept times 100, so that one division gives a percentage.
NON_ZERO_CPU, NON_ZERO_MEMORY = "non-zero cpu", "non-zero memory"

_SPEC_FIELDS = frozenset(
    {
        "resources",
        "overhead",
        "hostNetwork",
        "tolerations",
        "priority",
        "priorityClassName",
        "preemptionPolicy",
        "activeDeadlineSeconds",
    }
)


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes_with(self, other: "HostPort") -> bool:
        overlap = self.address == other.address or ANY_ADDRESS in (self.address, other.address)
        return overlap and (self.number, self.protocol) == (other.number, other.protocol)

    def __str__(self) -> str:
        address = "" if self.address == ANY_ADDRESS else f"{self.address}:"
        return f"{address}{self.number}/{self.protocol}"


@dataclass(frozen=True, eq=False, slots=True)
class Footprint:
    """The fields of a pod that bear on other pods and on quotas.

    Pods with equal fields share one instance, so caches can use its identity as a key.
    """

    namespace: str
    resources: PodResources
    ports: tuple[HostPort, ...]
    terms: tuple[AffinityTerm, ...]
    tolerations: tuple[Toleration, ...]
    priority: int | None
    priority_class: str | None
    preempts: bool
    has_deadline: bool
    # The rest is derived from `resources`, and in the scheduler's units.
    requests: Mapping[str, float] = field(init=False)
    usage: tuple[tuple[str, float], ...] = field(init=False)  # What it adds to its node's totals.
    # The cpu and memory that NodeResourcesFit scores it by, times 100. No pod-level requests.
    scored: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        resources, requests = self.resources, {"pods": 1.0}
        # The API server reorders a pod's fields, and a report must read the same either way.
        for name, amount in sorted(resources.requests().items(), key=_resource_order):
            if amount > 0:
                requests[name] = float(scheduler_units(name, amount))
        cpu, memory = scored = _times_100(resources.non_zero_requests())
        if resources.pod_requests:
            scored = _times_100(replace(resources, pod_requests={}).non_zero_requests())
        usage = (*requests.items(), (NON_ZERO_CPU, cpu), (NON_ZERO_MEMORY, memory))
        object.__setattr__(self, "requests", requests)
        object.__setattr__(self, "usage", usage)
        object.__setattr__(self, "scored", scored)


def _resource_order(request: tuple[str, int]) -> str:
    """Put cpu and memory first, and the rest by name."""
    return "" if request[0] in ("cpu", "memory") else request[0]


def _times_100(amounts: Amounts) -> tuple[float, float]:
    cpu, memory = amounts.get("cpu", 0), scheduler_units("memory", amounts.get("memory", 0))
    return 100.0 * cpu, 100.0 * memory


def footprint_of(namespace: str, labels: Labels, spec: Json, status: Json) -> Footprint:
    """Return a pod's footprint, which is parsed only the first time that it is seen.

    The cache's key is the JSON of the fields that matter.
    """
    affinity = spec.get("affinity")
    terms = list(raw_terms(affinity)) if affinity else ()
    relevant_fields = (
        namespace,
        [_container_fields(it) for it in spec.get("initContainers") or ()],
        [_container_fields(it) for it in spec["containers"]],
        {name: spec[name] for name in spec if name in _SPEC_FIELDS},
        terms,
        terms and named_labels((term for term, _, _ in terms), labels),
        _held_requests(status) if "containerStatuses" in status else None,
    )
    return _parse(orjson.dumps(relevant_fields).decode())  # The bytes would keep a 4 KB buffer.


def _container_fields(container: Json) -> tuple[Any, ...]:
    get = container.get
    return get("name"), get("resources"), get("ports"), get("restartPolicy")


def _held_requests(status: Json) -> Json | None:
    """Return what the kubelet holds for each container. During a resize it is not the spec's."""
    statuses = (*(status["containerStatuses"] or ()), *(status.get("initContainerStatuses") or ()))
    held = {
        it["name"]: (it["resources"].get("requests"), it.get("allocatedResources"))
        for it in statuses
        if it.get("resources")
    }
    if not held:
        return None
    refused = any(it.get("reason") == "Infeasible" for it in status.get("conditions") or ())
    return {"containers": held, "resize_refused": refused}


@lru_cache(maxsize=4096)
def _parse(relevant_fields: str) -> Footprint:
    namespace, init, main, spec, terms, labels, held = orjson.loads(relevant_fields)
    containers: list[Container] = []
    ports: list[HostPort] = []
    for is_init, group in ((True, init), (False, main)):
        for name, resources, declared_ports, restart_policy in group:
            is_sidecar = is_init and restart_policy == "Always"
            container = Container.parse(name, resources, is_init=is_init, is_sidecar=is_sidecar)
            if is_sidecar or not is_init:
                container = _during_resize(container, held) if held else container
                ports += _host_ports(declared_ports or [], bool(spec.get("hostNetwork")))
            containers.append(container)
    return Footprint(
        namespace,
        PodResources.of(containers, spec.get("resources") or {}, spec.get("overhead")),
        tuple(dict.fromkeys(ports)),
        tuple(parse_term(term, attracts, n, namespace, labels) for term, attracts, n in terms),
        parse_tolerations(spec.get("tolerations")),
        priority=None if spec.get("priority") is None else int(spec["priority"]),
        priority_class=spec.get("priorityClassName") or None,
        preempts=spec.get("preemptionPolicy") != "Never",
        has_deadline=spec.get("activeDeadlineSeconds") is not None,
    )


def _during_resize(container: Container, held: Json) -> Container:
    if container.name not in held["containers"]:
        return container
    wanted = {} if held["resize_refused"] else container.requests
    actual = map(parse_amounts, held["containers"][container.name])
    return replace(container, requests=largest(wanted, *actual))


def _host_ports(ports: list[Json], host_network: bool) -> Iterator[HostPort]:
    for port in ports:
        if number := port.get("hostPort") or (host_network and port.get("containerPort")):
            protocol, address = port.get("protocol") or "TCP", port.get("hostIP") or ANY_ADDRESS
            yield HostPort(int(number), protocol, address)
