"""Keeps admission's count of live jobs with dynamic allocation true, and lets them grow.

All of it runs on the event loop. Only the scheduler's loop calls `grow`, between two decisions, so
what it grants is counted before any other job can be given the same room.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from orchestrator.platform import Platform
from orchestrator.scheduler.admission import Admission
from orchestrator.scheduler.allowance import Allowance
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from simulator.admission.growth import Growing


class DynamicJobs:
    def __init__(
        self, context: LeaderContext, admission: Admission, wake: Callable[[], None]
    ) -> None:
        """`wake` asks for a cycle of the scheduler."""
        self._context, self._admission, self._wake = context, admission, wake
        self._allowances: dict[str, Allowance] = {}  # By job id.
        self._growing: dict[str, Allowance] = {}  # Those that want more than they may have.

    def add(self, attempt: OpenAttempt, wake_runner: Callable[[], None]) -> Allowance | None:
        """Return the allowance of a live attempt, or None if its executors are a fixed number."""
        if not (attempt.plan.has_dynamic_allocation and attempt.job.state.is_live):
            return None
        on_change = functools.partial(self._on_change, attempt.job.id)
        allowance = Allowance(self._context, attempt, wake_runner, on_change)
        self._allowances[attempt.job.id] = allowance
        return allowance

    def record_end(self, job_id: str) -> None:
        """Note the end of any job, since what it held may go to a dynamic one."""
        self._allowances.pop(job_id, None)
        self._growing.pop(job_id, None)
        if self._growing:
            self._wake()

    async def grow(self, platform: Platform) -> None:
        """Raise allowances within their queues' limits. Call it after waiting jobs' turn."""
        growing = [
            Growing(job_id, it.queue, it.priority, it.wanted)
            for job_id, it in self._growing.items()
        ]
        counted = {job_id: it.executors for job_id, it in self._growing.items()}
        growths = await self._admission.grow(platform, growing, self._context.clock.now())
        for job_id, growth in growths.items():
            # One that has shrunk meanwhile must not take back what it gave: it asks again.
            if (allowance := self._growing.get(job_id)) and allowance.executors >= counted[job_id]:
                allowance.grant(growth)
                self._recount(job_id, allowance)

    def _on_change(self, job_id: str) -> None:
        if allowance := self._allowances.get(job_id):
            self._recount(job_id, allowance)
            self._wake()

    def _recount(self, job_id: str, allowance: Allowance) -> None:
        self._admission.record_size(job_id, allowance.executors)
        if allowance.wanted > allowance.executors:
            self._growing[job_id] = allowance
        else:
            self._growing.pop(job_id, None)
