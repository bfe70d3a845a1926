"""The task that deletes logs, jobs and bundles once they are older than the config keeps them."""

from __future__ import annotations

from datetime import timedelta

from orchestrator.leader.notifications.expiry import report_expiring
from orchestrator.platform import Platform
from orchestrator.scheduler.context import LeaderContext
from orchestrator.telemetry.notifications import NotificationMetrics

_LONGEST_PAUSE_SECONDS = 3600


async def apply_retention(
    context: LeaderContext, metrics: NotificationMetrics, platform: Platform
) -> None:
    """Delete what has expired, now and then, until cancelled."""
    keep, clock = platform.config.retention, context.clock
    seconds = min(_LONGEST_PAUSE_SECONDS, keep.jobs / 2, keep.logs / 2, keep.bundles / 2)
    while True:
        await report_expiring(context.store, metrics, keep, now := clock.now())
        await context.store.delete_expired(keep, now)
        await clock.wait_until(now + timedelta(seconds=seconds))
