"""All that a cluster's objects say about its autoscalers."""

from dataclasses import dataclass, field, replace
from typing import Self

from simulator.apiserver.policies import Policies
from simulator.autoscaling.declared import NodePool, declared_pools
from simulator.autoscaling.node_groups import status
from simulator.autoscaling.node_groups.groups import NodeGroups
from simulator.autoscaling.provider import PoolLimit, Provider
from simulator.autoscaling.uniform import UniformPools
from simulator.autoscaling.unseen import Unseen, find_unseen
from simulator.model.node import Node
from simulator.model.state import ClusterState
from simulator.model.types import Json, object_key

KINDS = frozenset({"ConfigMap"})


@dataclass(frozen=True)
class Autoscalers:
    """It is never altered. Each change returns a new one, or this one if nothing differs."""

    groups: NodeGroups = field(default_factory=NodeGroups)

    @property
    def unreadable(self) -> tuple[str, ...]:
        return (*self.groups.unreadable,)

    def with_object(self, obj: Json) -> Self:
        if obj["kind"] == "ConfigMap":
            return self._with_status(status.parse_status(obj)) if _is_status(obj) else self
        return self

    def without(self, obj: Json) -> Self:
        if obj["kind"] == "ConfigMap":
            return self._with_status(None) if _is_status(obj) else self
        return self

    def remembering(self, state: ClusterState, node: Node) -> Self:
        """Keep the shape of a node that is about to be removed."""
        return replace(self, groups=self.groups.remembering(state, node))

    def with_limit(self, limit: PoolLimit, millis: int) -> Self:
        maximums = {**self.groups.maximums, limit.pool: millis // 1000}
        return replace(self, groups=replace(self.groups, maximums=maximums))

    def at_rest(self) -> Self:
        """Return them with every pool ready, and no group in backoff."""
        return replace(self, groups=self.groups.at_rest())

    def consolidated(self) -> Self:
        """Return them with pools' usage taken from the nodes alone, as some have been removed."""
        return self

    def providers(
        self, state: ClusterState, declared: tuple[NodePool, ...], policies: Policies
    ) -> tuple[Provider, ...]:
        """Return a provider for each kind of pool that there is. Declared pools override others."""
        providers: list[Provider] = []
        if declared:
            providers.append(UniformPools(tuple(declared_pools(state, declared))))
        if self._status(state):
            providers.append(self.groups.provider(state, declared, policies))
        return tuple(providers)

    def unseen(self, state: ClusterState, declared: tuple[NodePool, ...]) -> Unseen:
        return find_unseen(state, declared, self._status(state), False)

    def _status(self, state: ClusterState) -> status.Status | None:
        return self.groups.status if state.listing.covers("ConfigMap") else None

    def _with_status(self, new: status.Status | None) -> Self:
        if new == self.groups.status:
            return self
        return replace(self, groups=replace(self.groups, status=new))


def _is_status(config_map: Json) -> bool:
    return object_key(config_map) == (status.NAMESPACE, status.NAME)
