"""Reports the notifications that retention deletes before they have been delivered."""

from __future__ import annotations

from datetime import datetime

import structlog

from orchestrator.spec.config import Retention
from orchestrator.store import Store
from orchestrator.telemetry.notifications import NotificationMetrics

log = structlog.get_logger()


async def report_expiring(
    store: Store, metrics: NotificationMetrics, keep: Retention, now: datetime
) -> None:
    """Log and count those that a pass of retention at this moment takes with it."""
    before = now.timestamp() - keep.jobs
    for receiver, positions in (await store.notifications.get_positions()).items():
        if count := await store.notifications.count_expiring(positions, before):
            metrics.record_expiry(receiver, count)
            message = "dropping undelivered notifications, which are older than `retention.jobs`"
            log.error(message, receiver=receiver, count=count)
