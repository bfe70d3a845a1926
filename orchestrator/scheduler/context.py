"""What the parts of one leader's scheduler share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from orchestrator.backends.base import Backend
from orchestrator.errors import BerthError, Reason
from orchestrator.placement.advisor import Advisor
from orchestrator.plan.patterns import Planner
from orchestrator.records import JobRecord
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.store.writer import Change
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class Context:
    config: Config
    store: Store
    backend: Backend
    advisor: Advisor
    metrics: Metrics
    lease: Lease

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.config)

    async def update(self, job_id: str, change: Change) -> JobRecord:
        return await self.store.update(job_id, change, epoch=self.lease.epoch)


def reason_of(error: Exception) -> Reason:
    if isinstance(error, BerthError):
        return error.reason
    message = f"Berth failed to handle this job: {type(error).__name__}: {error}"
    return Reason("internal_error", message, "Report this, with the server's log.")
