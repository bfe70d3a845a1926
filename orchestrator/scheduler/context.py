"""What the parts of one leader's scheduler share."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.backends.base import Backend
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.errors import BerthError, Reason
from orchestrator.records import JobRecord
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.store.writer import Transition
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class Context:
    config: Config
    store: Store
    backend: Backend
    advisor: PlacementChecker
    metrics: Metrics
    lease: Lease

    async def update(self, job_id: str, change: Transition) -> JobRecord:
        return await self.store.update(job_id, change, epoch=self.lease.epoch)


def reason_of(error: Exception) -> Reason:
    if isinstance(error, BerthError):
        return error.reason
    message = f"Berth failed to handle this job: {type(error).__name__}: {error}"
    return Reason("internal_error", message, "Report this, with the server's log.")
