"""Parses NodePools and NodeClaims into what Karpenter's decision depends on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import orjson

from simulator.autoscaling.karpenter.labels import ALIASES
from simulator.autoscaling.karpenter.node_classes import AWS, Kubelet
from simulator.autoscaling.karpenter.requirements import (
    Requirements,
    integer_bound,
    requirements_of,
)
from simulator.autoscaling.pool_labels import KARPENTER_POOL
from simulator.model.labels import HOSTNAME, Requirement, equalities
from simulator.model.node import Node, parse_allocatable
from simulator.model.resources import Amounts, parse_amounts
from simulator.model.taints import Taint
from simulator.model.types import Json, Labels

_READINESS = ("ValidationSucceeded", "NodeClassReady", "Ready")
_INCLUSIVE_BOUNDS = {"Gte": ("Gt", -1), "Lte": ("Lt", 1)}
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_ONCE_RUNNING = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}


@dataclass(frozen=True, eq=False, slots=True)
class ClaimTemplate:
    """A NodePool's `spec.template`: what all of its nodes have in common.

    It stays the same instance while only the rest of the pool changes, so caches can use its
    identity as a key.
    """

    labels: Labels
    expressions: tuple[Requirement, ...]
    requirements: Requirements  # Those two together, and the labels that Karpenter adds.
    min_values: Mapping[str, int]
    taints: tuple[Taint, ...]
    provider: str  # The API group of its class.
    node_class: str
    kubelet: Kubelet | None  # Only v1beta1 has it here, and not in the class.


@dataclass(frozen=True)
class NodePool:
    """A NodePool. Its amounts are in thousandths."""

    name: str
    template: ClaimTemplate
    weight: int
    limits: Amounts
    used: Amounts
    not_ready: str | None  # Such as "not ready (NodeClassNotFound)".
    closed: str | None  # Why it will never add a node for a pod.
    consolidate_after: float | None

    @classmethod
    def parse(cls, pool: Json) -> Self:
        name, spec, status = pool["metadata"]["name"], pool["spec"], pool.get("status") or {}
        is_static = spec.get("replicas") is not None
        closed = "it has a fixed number of replicas" if is_static else None
        wait = (spec.get("disruption") or {}).get("consolidateAfter") or "0s"
        return cls(
            name,
            _parse_template(name, orjson.dumps(spec["template"], option=orjson.OPT_NON_STR_KEYS)),
            int(spec.get("weight") or 0),
            parse_amounts(spec.get("limits")),
            parse_amounts(status.get("resources")),
            _why_not_ready(status.get("conditions") or []),
            "it is being deleted" if pool["metadata"].get("deletionTimestamp") else closed,
            None if is_static else _seconds(wait),
        )

    @property
    def is_usable(self) -> bool:
        return not (self.not_ready or self.closed)


@dataclass(frozen=True)
class NodeClaim:
    """A node that Karpenter has asked the cloud for."""

    node: Node  # As it will be, under the claim's name. It has no size until it is launched.
    node_name: str | None
    startup_taints: frozenset[Taint]
    is_initialized: bool
    is_deleting: bool
    made_for: Mapping[str, int]  # What its pods request together, or else all that it has.

    @classmethod
    def parse(cls, claim: Json) -> Self:
        metadata, spec = claim["metadata"], claim.get("spec") or {}
        status = claim.get("status") or {}
        allocatable = parse_allocatable(status.get("allocatable") or {})
        node = Node(
            metadata["name"],
            _labels(metadata) | _ONCE_RUNNING,
            _taints(spec.get("taints")),
            allocatable,
            capacity=parse_allocatable(status.get("capacity") or {}) or allocatable,
        )
        conditions = status.get("conditions") or ()
        requests = parse_allocatable((spec.get("resources") or {}).get("requests") or {})
        return cls(
            node,
            str(status["nodeName"]) if status.get("nodeName") else None,
            frozenset(_taints(spec.get("startupTaints"))),
            any(it["type"] == "Initialized" and _holds(it) for it in conditions),
            bool(metadata.get("deletionTimestamp")),
            {name: min(it, requests.get(name, it)) for name, it in allocatable.items()},
        )

    @property
    def pool(self) -> str | None:
        return self.node.labels.get(KARPENTER_POOL)

    def is_awaited(self, node: Node | None) -> bool:
        """Whether it is launched, and its node is absent or has a taint that will pass."""
        if self.is_deleting or not self.node.allocatable:
            return False
        return node is None or any(it.is_passing or it in self.startup_taints for it in node.taints)


@lru_cache(maxsize=1024)
def _parse_template(pool: str, text: bytes) -> ClaimTemplate:
    template = orjson.loads(text)
    spec = template["spec"]
    entries, reference = spec.get("requirements") or (), spec.get("nodeClassRef") or {}
    expressions = tuple(map(_expression, entries))
    labels = _labels(template.get("metadata") or {}) | {KARPENTER_POOL: pool}
    provider, node_class = _provider(reference, expressions), str(reference.get("name") or "")
    added = _ONCE_RUNNING | {HOSTNAME: "a new node"}
    if provider and reference.get("kind"):
        added[f"{provider}/{reference['kind'].lower()}"] = node_class
    counts = [(it["key"], int(it["minValues"])) for it in entries if it.get("minValues")]
    return ClaimTemplate(
        labels,
        expressions,
        requirements_of((*expressions, *equalities(labels | added))),
        {ALIASES.get(key, key): count for key, count in sorted(counts)},
        _taints(spec.get("taints")),
        provider,
        node_class,
        Kubelet.parse(spec["kubelet"]) if spec.get("kubelet") else None,
    )


def _expression(entry: Json) -> Requirement:
    """Parse a requirement. Gte and Lte, which only Karpenter has, become Gt and Lt."""
    if not isinstance(entry["key"], str) or not isinstance(entry.get("values") or [], list):
        raise ValueError("a requirement needs a key that is text, and values that are a list")
    operator, shift = _INCLUSIVE_BOUNDS.get(entry["operator"], (entry["operator"], 0))
    expression = Requirement.parse({**entry, "operator": operator})
    if operator not in ("Gt", "Lt"):
        return expression
    if (bound := integer_bound(expression.values)) is None:
        raise ValueError(f"{entry['operator']} on {expression.key} needs one integer")
    return expression._replace(values=(str(bound + shift),))


def _provider(reference: Json, expressions: tuple[Requirement, ...]) -> str:
    """Return the API group of a pool's class. In v1beta1 a reference may hold only a name."""
    if group := reference.get("group") or reference.get("apiVersion"):
        return str(group).partition("/")[0]
    names_aws = any(it.key.startswith(f"{AWS}/") for it in expressions)
    return AWS if names_aws or reference.get("kind") == "EC2NodeClass" else ""


def _why_not_ready(conditions: list[Json]) -> str | None:
    """Quote the condition that says best why. A pool with no conditions counts as ready."""
    failing = {it["type"]: it for it in conditions if not _holds(it)}
    if any(it["type"] == "Ready" and _holds(it) for it in conditions):
        return None
    reasons = (failing[it].get("reason") or it for it in _READINESS if it in failing)
    return next((f"not ready ({it})" for it in reasons), None)


def _holds(condition: Json) -> bool:
    return str(condition["status"]).lower() == "true"


def _seconds(duration: str) -> float | None:
    if duration == "Never":
        return None
    return sum(int(n) * _SECONDS[unit] for n, unit in re.findall(r"([0-9]+)([hms])", duration))


def _labels(metadata: Json) -> dict[str, str]:
    labels = metadata.get("labels") or {}
    return {str(k): str(v).lower() if isinstance(v, bool) else str(v) for k, v in labels.items()}


def _taints(entries: list[Json] | None) -> tuple[Taint, ...]:
    taints = tuple(Taint(*map(str, Taint.parse(it))) for it in entries or ())
    for taint in taints:
        if taint.effect not in _EFFECTS:
            raise ValueError(f"its taint {taint} has none of the effects {', '.join(_EFFECTS)}")
    return taints
