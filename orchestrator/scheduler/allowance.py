"""The executors that one attempt with dynamic allocation counts for, and may have on nodes.

Guarantees:
- Only the attempt's runner stores it, and it is on disk before a gate is lifted for it.
- A raise counts from the moment it is granted, and a fall only once it is on disk.
- It never falls below the executors that the job needs, so those never wait for its queue.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from orchestrator.backends.base import Run
from orchestrator.errors import Reason
from orchestrator.plan.conf import executors_kept
from orchestrator.plan.simulation import requests_of
from orchestrator.records import ExecutorPods, Observation
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.store.writer import Transition
from simulator.admission.growth import Growth

_AT_LIMIT = "queue_limit"
_REMEDY = (
    "The job goes on with the executors that it has, and gets more once others in its queue end or "
    "shrink. The config's `limits` set how many."
)


class Allowance:
    def __init__(
        self,
        context: LeaderContext,
        attempt: OpenAttempt,
        wake_runner: Callable[[], None],
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called when its runner changes `executors` or `wanted`."""
        job, plan = attempt.job, attempt.plan
        self._context, self._attempt = context, attempt
        self._wake_runner, self._on_change = wake_runner, on_change
        self._least = max(plan.min_instances, executors_kept(plan.conf))
        self._stored = job.attempt.allowance
        self._granted = attempt.executors  # A total that no pods have taken up yet, or else 0.
        self._held = job.reason if job.reason and job.reason.code == _AT_LIMIT else None
        self.queue, self.priority = job.queue, job.priority
        self.wanted = 0  # The executors that Spark has created and not given back.

    @property
    def executors(self) -> int:
        return max(self._stored or 0, self._granted)

    def grant(self, growth: Growth) -> None:
        """Take admission's answer to `wanted`. It can only raise `executors`."""
        message = f"The queue {self.queue} has no room for more executors. {growth.detail}"
        held = Reason(_AT_LIMIT, message, _REMEDY) if growth.detail else None
        is_raised = growth.executors > self.executors
        if is_raised:
            self._granted = growth.executors
        if is_raised or held != self._held:
            self._held = held
            self._wake_runner()

    def explain(self, seen: Observation) -> Observation:
        """Say that the queue holds executors back, unless the attempt has a graver reason."""
        is_held = seen.executor_pods and seen.executor_pods.total > self.executors
        return replace(seen, reason=self._held) if is_held and not seen.reason else seen

    async def follow(
        self, run: Run, pods: ExecutorPods, apply: Callable[[Transition], Awaitable[None]]
    ) -> None:
        """Store what the attempt now holds, and lift the gates of the pods that it may have."""
        before, granted = (self.executors, self.wanted), self._granted
        if self._stored is not None or pods.has_had_initial:
            count = max(self._least, pods.total - pods.gated, min(granted, pods.total))
            if count != self._stored:
                await apply(await self._counting(count))
            self._stored = count
            if self._granted == granted:  # Or else it was raised during the write.
                self._granted = 0
        else:
            count = granted
        self.wanted = pods.total
        if self.wanted <= self.executors:
            self._held = None
        if (self.executors, self.wanted) != before:
            self._on_change()
        await run.lift_gates(count, self._context.lease.check)

    async def _counting(self, executors: int) -> Transition:
        gang = self._attempt.gang.with_executors(executors)
        defaults = self._context.platform.get().defaults_of(self._attempt.job.attempt)
        requests = await asyncio.to_thread(requests_of, gang, defaults)
        return lambda job: lifecycle.count(job, requests, executors)
