"""What the tasks of one leader share, for as long as it holds the lease."""

from __future__ import annotations

from dataclasses import dataclass, field

from orchestrator.clock import Clock
from orchestrator.platform import CurrentPlatform
from orchestrator.records import JobRecord
from orchestrator.scheduler.closed_clusters import ClosedClusters
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.store.writer import Transition


@dataclass(frozen=True)
class LeaderContext:
    platform: CurrentPlatform
    store: Store
    clock: Clock
    lease: Lease
    closed: ClosedClusters = field(default_factory=ClosedClusters)

    async def update_job(self, job_id: str, transition: Transition) -> JobRecord:
        """Apply a transition, or raise NotLeader if another server has taken the lease."""
        return await self.store.update_job(job_id, transition, epoch=self.lease.epoch)
