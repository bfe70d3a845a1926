"""Adds the simulator's cause and remedy to the stall of a pod that no node takes.

Neither kube-scheduler's message nor an autoscaler's says where in the job the rule was written.
A new stall is explained before it is stored, unless that would keep the runner waiting for long.
While it lasts, a task explains it again as the cluster or the config changes, at the pace that all
attempts share, and the runner never waits.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

import structlog

from orchestrator.clusters.check_pool import CheckTimedOut, TooManyChecks
from orchestrator.clusters.view import ClusterView
from orchestrator.diagnosis.unscheduled import AT_MAXIMUM, UNSCHEDULABLE
from orchestrator.errors import Reason
from orchestrator.platform import Platform
from orchestrator.records import Observation
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.pacing import SETTLE_SECONDS, Pacer
from orchestrator.scheduler.planning import read_spec
from orchestrator.timing import cancel_all

_FIRST_ANSWER_SECONDS = 5
log = structlog.get_logger()


class StallExplainer:
    def __init__(
        self, context: LeaderContext, attempt: OpenAttempt, pacer: Pacer, wake: Callable[[], None]
    ) -> None:
        """`wake` is called when `explain` has a new answer for the same observation."""
        self._context, self._attempt, self._pacer, self._wake = context, attempt, pacer, wake
        self._stall: Reason | None = None
        self._in_full: Reason | None = None
        self._refresher: asyncio.Task[None] | None = None

    async def explain(self, seen: Observation) -> Observation:
        stall = seen.reason
        if stall is None or stall.code not in (UNSCHEDULABLE, AT_MAXIMUM):
            await self.stop()
            return seen
        if stall != self._stall:
            await self.stop()
            platform = self._context.platform.get()
            version, is_refused = self._view(platform).version, seen.has_autoscalers_answer
            try:
                async with asyncio.timeout(_FIRST_ANSWER_SECONDS):
                    in_full = await self._explained(stall, is_refused)
            except TimeoutError:
                in_full = None
            self._stall, self._in_full = stall, in_full or stall
            self._refresher = asyncio.create_task(
                self._refresh(stall, is_refused, platform, version if in_full else None)
            )
        return replace(seen, reason=self._in_full)

    async def stop(self) -> None:
        refresher, self._refresher, self._stall = self._refresher, None, None
        if refresher:
            await cancel_all(refresher)

    def _view(self, platform: Platform) -> ClusterView:
        attempt = self._attempt.job.attempt
        target = platform.find_target(attempt.cluster, attempt.api_server)
        return target.view if target else ClusterView()

    async def _refresh(
        self, stall: Reason, is_refused: bool, platform: Platform, version: object
    ) -> None:
        """Explain the stall, last explained by this platform and version, as either changes."""
        platforms, view, has_changed = self._context.platform, self._view(platform), asyncio.Event()
        if version is None or view.version is not version or platforms.get() is not platform:
            has_changed.set()
        with (
            view.changes.subscribed(has_changed.set),
            platforms.replacements.subscribed(has_changed.set),
        ):
            while await has_changed.wait():
                await asyncio.sleep(SETTLE_SECONDS)
                async with self._pacer.turns:
                    await asyncio.sleep(self._pacer.ready_at - time.monotonic())
                    has_changed.clear()
                    with self._pacer.working():
                        in_full = await self._explained(stall, is_refused, goes_first=True)
                    if in_full is None:
                        has_changed.set()
                    elif in_full != self._in_full:
                        self._in_full = in_full
                        self._pacer.count_rewrite()
                        self._wake()

    async def _explained(
        self, stall: Reason, is_refused: bool, *, goes_first: bool = False
    ) -> Reason | None:
        """Return the stall with what the simulator adds, or None if that is too busy for now."""
        platform, job = self._context.platform.get(), self._attempt.job
        if not (target := platform.find_target(job.attempt.cluster, job.attempt.api_server)):
            return stall
        try:
            spec = (await self._context.store.get_specs([job]))[job.number]
            submitted = await asyncio.to_thread(read_spec, platform.config, job, spec)
            why = await target.placement.why_unschedulable(
                submitted, self._attempt.plan, will_not_grow=is_refused, goes_first=goes_first
            )
        except TooManyChecks:
            return None
        except CheckTimedOut:
            return stall
        except Exception:  # The attempt is sound, and must not fail for want of an explanation.
            log.exception("cannot say why a pod has no place", job=job.id)
            return stall
        if why is None:
            return stall
        remedy = f"{stall.remedy}\n{why.remedy}" if stall.code == AT_MAXIMUM else why.remedy
        # When a limit leaves only types that are too small, Karpenter blames their size.
        code = why.code if is_refused and why.code == AT_MAXIMUM else stall.code
        return replace(why.with_text(before=f"{stall.message}\n"), code=code, remedy=remedy)
