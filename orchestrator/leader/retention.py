"""The task that deletes logs, jobs and bundles once they are older than the config keeps them."""

from __future__ import annotations

from datetime import timedelta

from orchestrator.platform import Platform
from orchestrator.scheduler.context import LeaderContext

_LONGEST_PAUSE_SECONDS = 3600


async def apply_retention(context: LeaderContext, platform: Platform) -> None:
    """Delete what has expired, now and then, until cancelled."""
    keep, clock = platform.config.retention, context.clock
    seconds = min(_LONGEST_PAUSE_SECONDS, keep.jobs / 2, keep.logs / 2, keep.bundles / 2)
    while True:
        await context.store.delete_expired(keep, now := clock.now())
        await clock.wait_until(now + timedelta(seconds=seconds))
