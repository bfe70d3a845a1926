"""Keeps the plans of the jobs that admission looks at, under one config."""

from __future__ import annotations

from collections import Counter
from datetime import datetime

from orchestrator.platform import Platform
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.planning import PlannedJob, plan_queued
from orchestrator.status import State
from orchestrator.timing import all_of
from simulator.rules.holds import ADMISSION_WINDOW

_RECHECKED_AT_ONCE = 500


class QueueFront:
    """The first jobs of every queue. Each is planned once, however many cycles it waits."""

    def __init__(self, context: LeaderContext, platform: Platform) -> None:
        self._context, self._platform = context, platform
        self._recheck_before: int | None = 0  # A cursor for `list_jobs`, and None past the end.
        self.jobs: dict[str, PlannedJob] = {}
        self.full_queues: set[str] = set()  # These may have more due jobs than `jobs` shows.

    async def refresh(self, now: datetime) -> bool:
        """Bring `jobs` up to date. Return True if some were set aside, so others have moved up."""
        store, due = self._context.store, list[JobRecord]()
        for queue in await store.list_waiting_queues():
            due += await store.list_due_jobs(queue, ADMISSION_WINDOW, now)
        counts = Counter(record.queue for record in due)
        self.full_queues = {queue for queue, count in counts.items() if count == ADMISSION_WINDOW}
        kept = {record.id: self.jobs[record.id] for record in due if self._is_planned(record)}
        new = [record for record in due if record.id not in kept]
        planned = await plan_queued(self._context, self._platform, new)
        self.jobs = kept | {each.record.id: each for each in planned}
        return len(planned) < len(new)

    async def recheck_some(self) -> bool:
        """Park or unpark some of the jobs that another config accepted. Return True if more remain.

        This reaches every queued job, so a reason is true even if the job's turn is far off.
        """
        if self._recheck_before is None:
            return False
        page = await self._context.store.list_jobs(
            _RECHECKED_AT_ONCE, states=[State.QUEUED], before=self._recheck_before
        )
        digest, now = self._platform.config_digest, self._context.clock.now()
        await all_of(
            self._context.update_job(job.id, lambda job: lifecycle.reconsider(job, now))
            for job in page
            if job.held_by_config not in (None, digest)
        )
        in_doubt = [job for job in page if job.is_parked or job.config_digest != digest]
        await plan_queued(self._context, self._platform, in_doubt)
        self._recheck_before = page[-1].number if len(page) == _RECHECKED_AT_ONCE else None
        return self._recheck_before is not None

    def _is_planned(self, record: JobRecord) -> bool:
        planned = self.jobs.get(record.id)
        return planned is not None and planned.plan.attempt == lifecycle.next_attempt(record)
