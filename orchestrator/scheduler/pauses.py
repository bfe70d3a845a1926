"""Finds the paused queues, and tells the first jobs of each why they wait."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from orchestrator.errors import Reason
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle, waiting_reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.timing import all_of

_JOBS_TOLD = 200  # These get an event. The rest get the reason when they are read.


class Pauses:
    def __init__(self, context: LeaderContext) -> None:
        self._context = context
        self._told: dict[str, Reason] = {}

    async def refresh(self, now: datetime) -> Collection[str]:
        """Return the names of the paused queues."""
        store, reasons = self._context.store, dict[str, Reason]()
        pauses = await store.queues.get_pauses()
        for queue, pause in pauses.items():
            first = await store.backlog.list_due(queue, _JOBS_TOLD, now)
            reasons |= dict.fromkeys((it.id for it in first), waiting_reasons.paused(queue, pause))

        def tell(job: JobRecord) -> JobRecord:
            return lifecycle.hold(job, reasons[job.id], lifecycle.next_attempt(job))

        untold = (job_id for job_id in reasons if self._told.get(job_id) != reasons[job_id])
        await all_of(self._context.update_job(job_id, tell) for job_id in untold)
        self._told = reasons
        return pauses.keys()
