"""A place where attempts run."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.backends.base import Backend
from orchestrator.clusters.view import ClusterView
from simulator import Cluster, NodePool
from simulator.gang.autoscaler import Autoscaler


@dataclass(frozen=True)
class Target:
    """One cluster: the backend that launches on it, the view of it, and the pools that can grow."""

    backend: Backend
    view: ClusterView
    pools: tuple[NodePool, ...]

    async def cluster_for_placement(self) -> Cluster | None:
        """Return a copy of the cluster, or None if no verdict can be based on it.

        With no nodes and no pools, something that Berth can't see must be making nodes.
        """
        cluster = await self.view.snapshot()
        is_known = cluster and (cluster.nodes or Autoscaler(cluster, self.pools).has_pools)
        return cluster if is_known else None
