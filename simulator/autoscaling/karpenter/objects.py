"""The objects of a cluster that Karpenter decides by, as one immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias, TypeVar

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.daemon_sets import DaemonSet
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL, GROUP
from simulator.autoscaling.karpenter.node_classes import AUTO_MODE, AWS, NodeClass
from simulator.autoscaling.karpenter.node_pools import NodeClaim, NodePool
from simulator.autoscaling.pool_labels import KARPENTER_POOL
from simulator.autoscaling.provider import NODES
from simulator.invalid_object import MALFORMED
from simulator.model.node import Node
from simulator.model.resources import from_scheduler_units
from simulator.model.types import Json, object_key

CLASS_KINDS = {AWS: "EC2NodeClass", AUTO_MODE: "NodeClass"}
_GROUPS = {"NodePool": GROUP, "NodeClaim": GROUP, "DaemonSet": "apps"} | {
    kind: group for group, kind in CLASS_KINDS.items()
}
KINDS = frozenset(_GROUPS)

_FIELDS = {"NodePool": "pools", "NodeClaim": "claims", "DaemonSet": "daemon_sets"}
_MALFORMED = (*MALFORMED, ArithmeticError)

K = TypeVar("K")
V = TypeVar("V")
KindAndName: TypeAlias = tuple[str, str]


@dataclass(frozen=True, eq=False)
class KarpenterObjects:
    """NodePools, their classes, NodeClaims, DaemonSets and the catalogue of instance types.

    Each method that makes a change returns this same instance if nothing that matters changes.
    """

    pools: Mapping[str, NodePool] = field(default_factory=dict)
    claims: Mapping[str, NodeClaim] = field(default_factory=dict)
    daemon_sets: Mapping[str, DaemonSet] = field(default_factory=dict)  # By `namespace/name`.
    classes: Mapping[KindAndName, NodeClass] = field(default_factory=dict)
    faults: Mapping[KindAndName, str] = field(default_factory=dict)
    catalogue: Catalogue | None = None

    @property
    def unreadable(self) -> tuple[str, ...]:
        """A note on each object that can't be read."""
        return tuple(self.faults.values())

    @property
    def has_pools(self) -> bool:
        """Whether there is any NodePool, even one that can't be read."""
        return bool(self.pools) or any(kind == "NodePool" for kind, _ in self.faults)

    def with_object(self, obj: Json) -> Self:
        """Add or replace an object of one of the KINDS. One of another API group is ignored."""
        kind = obj["kind"]
        if str(obj.get("apiVersion") or _GROUPS[kind]).partition("/")[0] != _GROUPS[kind]:
            return self
        name = "with no name"
        try:
            name = _name(kind, *map(str, object_key(obj)))
            return self._with(kind, name, _parse(kind, obj), None)
        except _MALFORMED as error:
            note = f"the {kind} {name} can't be read, as {_fault(error)}; mend it or delete it"
            return self._with(kind, name, None, note)

    def without(self, kind: str, namespace: str, name: str) -> Self:
        return self._with(kind, _name(kind, namespace, name), None, None)

    def without_node(self, node: Node) -> Self:
        """Forget a node's NodeClaim, and take the node out of its pool's `status.resources`."""
        pool = self.pools.get(node.labels.get(KARPENTER_POOL, ""))
        stands_for = node.labels.get(CLAIM_LABEL)
        # Any other simulated node was never in the pool's status.
        if pool is None or (node.pool is not None and stands_for not in self.claims):
            return self
        freed = {**(node.capacity or node.allocatable), NODES: 1}
        used = {
            name: max(amount - from_scheduler_units(name, freed.get(name, 0)), 0)
            for name, amount in pool.used.items()
        }
        claims = {
            name: it
            for name, it in self.claims.items()
            if it.node_name != node.name and name != stands_for
        }
        return self._changed(
            pools=_put(self.pools, pool.name, replace(pool, used=used)), claims=claims
        )

    def with_catalogue(self, catalogue: Catalogue | None) -> Self:
        return self._changed(catalogue=catalogue)

    def with_limit(self, pool: str, resource: str, millis: int) -> Self:
        raised = replace(self.pools[pool], limits={**self.pools[pool].limits, resource: millis})
        return self._changed(pools=_put(self.pools, pool, raised))

    def at_rest(self) -> Self:
        """Return the objects once every pool is ready, and uses only the nodes in the cluster."""
        pools = {name: replace(it, not_ready=None) for name, it in self.pools.items()}
        return self._changed(pools=pools).consolidated()

    def consolidated(self) -> Self:
        """Return the objects with no usage but that of the nodes which are in the cluster."""
        pools = {name: replace(it, used={}) for name, it in self.pools.items()}
        return self._changed(pools=pools, claims={})

    @cached_property
    def ordered_pools(self) -> list[NodePool]:
        """The pools in the order in which Karpenter tries them."""
        return sorted(self.pools.values(), key=lambda it: (it.weight, it.name), reverse=True)

    def _with(self, kind: str, name: str, parsed: object, fault: str | None) -> Self:
        attribute, key = (_FIELDS[kind], name) if kind in _FIELDS else ("classes", (kind, name))
        objects = _put(getattr(self, attribute), key, parsed)
        return self._changed(faults=_put(self.faults, (kind, name), fault), **{attribute: objects})

    def _changed(self, **fields: Any) -> Self:
        is_same = all((old := getattr(self, it)) is new or old == new for it, new in fields.items())
        return self if is_same else replace(self, **fields)


def _parse(kind: str, obj: Json) -> object:
    if not all(isinstance(it, str) for it in object_key(obj)):
        raise ValueError("its name or its namespace is not text")
    match kind:
        case "NodePool":
            return NodePool.parse(obj)
        case "NodeClaim":
            return NodeClaim.parse(obj)
        case "DaemonSet":
            return DaemonSet.parse(obj)
    return NodeClass.parse(_GROUPS[kind], obj)


def _name(kind: str, namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if kind == "DaemonSet" else name


def _fault(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    return str(error) if isinstance(error, ValueError) else "it has a field of the wrong type"


def _put(mapping: Mapping[K, V], key: K, value: V | None) -> Mapping[K, V]:
    """Return the mapping with a key set, or removed for None. It is the same one if it was so."""
    if mapping.get(key) == value:
        return mapping
    if value is None:
        return {other: it for other, it in mapping.items() if other != key}
    return {**mapping, key: value}
