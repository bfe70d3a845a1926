"""The loop that admits queued jobs, and gives each attempt a runner.

Guarantees:
- One cycle runs at a time, and it uses one platform from start to end.
- An attempt and its plan are on disk before its runner starts, and it has at most one runner.
- The loop sleeps until a commit, a change of the cluster or the config, or a deadline wakes it. The
  wake-up is cleared before each cycle reads anything, so none is lost.
- Runners outlive the loop: if it fails and is restarted, live jobs are followed all along.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import structlog

from orchestrator.errors import Reason, Unavailable
from orchestrator.platform import Platform
from orchestrator.records import JobRecord, Pause
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.admission import Admission
from orchestrator.scheduler.adoption import adopt
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.dynamic_jobs import DynamicJobs
from orchestrator.scheduler.hold_reasons import HoldReasons
from orchestrator.scheduler.holds import HeldJobs
from orchestrator.scheduler.launches import begin_attempts
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.pacing import Pacer
from orchestrator.scheduler.pauses import Pauses
from orchestrator.scheduler.planning import PlannedJob
from orchestrator.scheduler.queue_front import QueueFront
from orchestrator.scheduler.replacing import replace_jobs
from orchestrator.scheduler.runner import Rates, Runner
from orchestrator.scheduler.slots import Slots
from orchestrator.store import signals
from orchestrator.store.writer import NotLeader
from orchestrator.timing import all_of, backoff, cancel_all
from simulator.rules.lines import LINE_DEPTH

_CLEAN_UP_SECONDS = 10
# A replacement may wait for a cluster's view to be whole. A view changes too often to wake for it.
_RECHECK_REPLACEMENTS = timedelta(seconds=2)
log = structlog.get_logger()


class Scheduler:
    def __init__(self, context: LeaderContext) -> None:
        self._context = context
        self._admission, self._slots = Admission(), Slots()
        self._runners: dict[asyncio.Task[None], Runner] = {}
        self._wake = asyncio.Event()
        self._dynamic_jobs = DynamicJobs(context, self._admission, self._wake.set)
        self._has_waiting_jobs = self._has_replacements = False
        self._pauses, self._is_steered = Pauses(context), True
        self._stall_pacer, self._rates = Pacer(), Rates()
        self.held_jobs = HeldJobs(context, HoldReasons(context, self._admission.booked_cluster))

    async def run(self) -> None:
        """Admit jobs until cancelled, or until another server leads."""
        platforms = self._context.platform
        with (
            contextlib.suppress(NotLeader),
            self._context.store.signals.subscribed(self._wake.set, signals.QUEUE),
            self._context.store.signals.subscribed(self._on_steered, signals.STEERED),
            platforms.replacements.subscribed(self._wake.set),
        ):
            while True:
                platform = platforms.get()
                with contextlib.ExitStack() as stack:
                    for it in platform.targets.values():
                        stack.enter_context(it.view.changes.subscribed(self._on_more_room))
                        stack.enter_context(it.health.changes.subscribed(self._review_clusters))
                    self._review_clusters()
                    await self._run_until_replaced(platform)

    async def aclose(self) -> None:
        """Stop following attempts. They go on running, and the next leader adopts them."""
        if ending := [task for task, runner in self._runners.items() if runner.is_cleaning_up]:
            await asyncio.wait(ending, timeout=_CLEAN_UP_SECONDS)
        await cancel_all(*self._runners)
        self._admission.close()

    async def _run_until_replaced(self, platform: Platform) -> None:
        front, delays, must_adopt = QueueFront(self._context, platform), backoff(longest=2), True
        self.held_jobs.keep_only({})
        self._on_steered()
        while platform is self._context.platform.get():
            self._wake.clear()
            began = time.monotonic()
            try:
                if must_adopt:
                    await self._read_closed_clusters()  # No runner may launch on one that is lost.
                    await self._adopt()
                if await front.recheck_some():
                    self._wake.set()
                next_cycle = await self._cycle(platform, front)
                await self._dynamic_jobs.grow(platform)
            except Unavailable as outage:
                log.error("cannot admit jobs", cause=outage.message)
                must_adopt = True  # An attempt may have committed, though its answer was lost.
                await asyncio.sleep(next(delays))
                continue
            delays, must_adopt = backoff(longest=2), False
            if self.held_jobs:  # A busy cluster changes all the time: leave room for other work.
                await asyncio.sleep(time.monotonic() - began)
            if self._has_replacements and platform.config.clusters:
                recheck_at = self._context.clock.now() + _RECHECK_REPLACEMENTS
                next_cycle = min(next_cycle or recheck_at, recheck_at)
            await self._context.clock.wait_until(next_cycle, self._wake)

    async def _cycle(self, platform: Platform, front: QueueFront) -> datetime | None:
        """Admit what can be admitted, and return when to look again if nothing else happens."""
        context, now = self._context, self._context.clock.now()
        # 1. Find the paused queues and the closed clusters, and stop the jobs that others replace.
        paused = await self._steer(platform, now)
        if not (slots := self._slots.count_free(platform)):
            self.held_jobs.wait_for_slots()
            return None
        # 2. Plan the jobs at the front of each queue.
        candidates = await front.refresh(now, paused)
        if candidates.has_unseen:
            self._wake.set()
        due = candidates.jobs
        self._has_waiting_jobs = bool(due)
        self.held_jobs.keep_only(front.jobs)
        if not due:
            return await context.store.backlog.next_retry_time(now)
        slots = min(slots, LINE_DEPTH) if candidates.has_long_line else slots
        # 3. Decide which of them launch, and where.
        try:
            decisions = await self._admission.decide(
                platform, list(due.values()), slots, now, context.closed.drained
            )
        except Unavailable as outage:
            await self._set_reason(due.values(), outage.reason)
            self.held_jobs.keep_only({})
            raise
        # 4. Record their attempts, and start a runner for each.
        admitted = [(due[it.id], it) for it in decisions if it.action == "launch"]
        await begin_attempts(context, platform, admitted, self._start_runner)
        # 5. Tell the others why they wait, and set long lines of them aside.
        held = [it for it in decisions if it.action != "launch"]
        places = front.sort_into_lines([due[it.id] for it in held])
        times = await all_of(
            self.held_jobs.hold(platform, due[it.id], it, places.get(it.id)) for it in held
        )
        if admitted:
            return now  # More may be behind them.
        times.append(await context.store.backlog.next_retry_time(now))
        return min(filter(None, times), default=None)

    async def _steer(self, platform: Platform, now: datetime) -> Collection[str]:
        """Return the paused queues. With none, and no replacement, this costs a cycle no query."""
        if not self._is_steered:
            return ()
        self._is_steered = False  # Before the reads, so that a signal during them is kept.
        try:
            await self._read_closed_clusters()
            paused = await self._pauses.refresh(now)
            self._has_replacements = await replace_jobs(self._context, platform, paused)
            if self._has_replacements or paused:
                self._on_steered()
        except BaseException:
            self._on_steered()
            raise
        return paused

    def _on_steered(self) -> None:
        self._is_steered = True

    async def _read_closed_clusters(self) -> None:
        if await self._context.closed.refresh(self._context.store):
            self._review_clusters()

    def _review_clusters(self) -> None:
        for runner in self._runners.values():
            runner.review_cluster()
        self._wake.set()

    async def _adopt(self) -> None:
        """Give a runner to each open attempt that lacks one."""
        followed = {runner.key for runner in self._runners.values()}
        jobs = await self._context.store.list_open_jobs()
        unfollowed = [job for job in jobs if (job.id, job.attempt.number) not in followed]
        async for attempt in adopt(self._context, unfollowed):
            self._start_runner(attempt)

    async def _set_reason(self, jobs: Iterable[PlannedJob], reason: Reason) -> None:
        await all_of(
            self._context.update_job(
                each.record.id,
                functools.partial(lifecycle.hold, reason=reason, attempt=each.attempt),
            )
            for each in jobs
        )

    def _start_runner(self, attempt: OpenAttempt) -> None:
        if attempt.job.state.is_live:
            record = attempt.job.attempt
            target = self._context.platform.get().find_target(record.cluster, record.api_server)
            cluster = target.member_name if target else record.cluster or ""
            self._admission.record_launch(attempt, cluster)
        self._update_counts(attempt.job)
        runner = Runner(
            self._context,
            attempt,
            self._stall_pacer,
            self._rates,
            self._dynamic_jobs,
            self._update_counts,
        )
        task = asyncio.create_task(runner.run(), name=attempt.job.id)
        self._runners[task] = runner
        task.add_done_callback(self._runners.pop)

    def _update_counts(self, job: JobRecord) -> None:
        platform = self._context.platform.get()
        was_full, was_live = not self._slots.count_free(platform), job.id in self._slots.live
        self._slots.update(job)
        is_stalled = job.attempt.pause is Pause.OUTAGE and not job.attempt.launched_at
        self._admission.record_stall(job.id, is_stalled=is_stalled)
        if was_live and not job.state.is_live:
            self._admission.record_end(job.id)
            self._dynamic_jobs.record_end(job.id)
            self._wake.set()  # Even with no job held, one may wait to replace this.
        if was_full and self._slots.count_free(platform):
            self._wake.set()

    def _on_more_room(self) -> None:
        # They are held, or being decided on an older copy of the cluster.
        if self._has_waiting_jobs:
            self._wake.set()
