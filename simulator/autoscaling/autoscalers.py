"""All that a cluster's objects say about its autoscalers."""

from dataclasses import dataclass, field, replace

from simulator.apiserver.policies import Policies
from simulator.autoscaling.declared import NodePool, declared_pools
from simulator.autoscaling.karpenter import objects
from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.objects import KarpenterObjects
from simulator.autoscaling.karpenter.provider import Karpenter
from simulator.autoscaling.node_groups import status
from simulator.autoscaling.node_groups.groups import NodeGroups
from simulator.autoscaling.provider import PoolKind, PoolLimit, Provider
from simulator.autoscaling.uniform import UniformPools
from simulator.autoscaling.unseen import Unseen, find_unseen
from simulator.model.node import Node
from simulator.model.state import ClusterState
from simulator.model.types import Json, object_key

KINDS = objects.KINDS | {"ConfigMap"}


@dataclass(frozen=True)
class Autoscalers:
    """It is never altered. Each change returns a new one, or this one if nothing differs."""

    groups: NodeGroups = field(default_factory=NodeGroups)
    karpenter: KarpenterObjects = field(default_factory=KarpenterObjects)

    @property
    def unreadable(self) -> tuple[str, ...]:
        return (*self.groups.unreadable, *self.karpenter.unreadable)

    def with_object(self, obj: Json) -> "Autoscalers":
        if obj["kind"] != "ConfigMap":
            return self._with_karpenter(self.karpenter.with_object(obj))
        return self._with_status(status.parse_status(obj)) if _is_status(obj) else self

    def without(self, obj: Json) -> "Autoscalers":
        if obj["kind"] != "ConfigMap":
            return self._with_karpenter(self.karpenter.without(obj["kind"], *object_key(obj)))
        return self._with_status(None) if _is_status(obj) else self

    def without_node(self, state: ClusterState, node: Node) -> "Autoscalers":
        """Keep the shape of a node that is about to be removed, and free its share of limits."""
        return Autoscalers(self.groups.remembering(state, node), self.karpenter.without_node(node))

    def with_catalogue(self, catalogue: Catalogue | None) -> "Autoscalers":
        return self._with_karpenter(self.karpenter.with_catalogue(catalogue))

    def with_limit(self, limit: PoolLimit, millis: int) -> "Autoscalers":
        if limit.kind is PoolKind.KARPENTER:
            return self._with_karpenter(
                self.karpenter.with_limit(limit.pool, limit.resource, millis)
            )
        maximums = {**self.groups.maximums, limit.pool: millis // 1000}
        return replace(self, groups=replace(self.groups, maximums=maximums))

    def at_rest(self) -> "Autoscalers":
        """Return them with every pool ready, and no group in backoff."""
        return Autoscalers(self.groups.at_rest(), self.karpenter.at_rest())

    def consolidated(self) -> "Autoscalers":
        """Return them with pools' usage taken from the nodes alone, as some have been removed."""
        return self._with_karpenter(self.karpenter.consolidated())

    def providers(
        self, state: ClusterState, declared: tuple[NodePool, ...], policies: Policies
    ) -> tuple[Provider, ...]:
        """Return a provider for each kind of pool that there is. Declared pools override others."""
        providers: list[Provider] = []
        if declared:
            providers.append(UniformPools(tuple(declared_pools(state, declared))))
        if self._status(state):
            providers.append(self.groups.provider(state, declared, policies))
        if self.karpenter.has_pools and state.listing.covers("NodePool"):
            providers.append(Karpenter(self._undeclared(declared)))
        return tuple(providers)

    def unseen(self, state: ClusterState, declared: tuple[NodePool, ...]) -> Unseen:
        return find_unseen(state, declared, self._status(state), self.karpenter.has_pools)

    def _undeclared(self, declared: tuple[NodePool, ...]) -> KarpenterObjects:
        karpenter = self.karpenter
        for name in self.karpenter.pools:
            if any(pool.stands_for(name) for pool in declared):
                karpenter = karpenter.without("NodePool", "", name)
        return karpenter

    def _status(self, state: ClusterState) -> status.Status | None:
        return self.groups.status if state.listing.covers("ConfigMap") else None

    def _with_status(self, new: status.Status | None) -> "Autoscalers":
        if new == self.groups.status:
            return self
        return replace(self, groups=replace(self.groups, status=new))

    def _with_karpenter(self, new: KarpenterObjects) -> "Autoscalers":
        return self if new is self.karpenter else replace(self, karpenter=new)


def _is_status(config_map: Json) -> bool:
    return object_key(config_map) == (status.NAMESPACE, status.NAME)
