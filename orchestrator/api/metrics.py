"""The route that Prometheus scrapes."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from orchestrator.api.guards import CONTEXT
from orchestrator.intake.clusters import list_clusters
from orchestrator.intake.context import RequestContext
from orchestrator.intake.queues import describe_queues
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class MetricsRoute:
    metrics: Metrics

    async def scrape(self, request: web.Request) -> web.Response:
        context = request[CONTEXT]
        queues = context.platform.config.queue_names
        counts = await context.store.count_unfinished()
        self.metrics.describe_queues(await describe_queues(context, counts))
        self.metrics.count_jobs(counts, queues)
        has_clusters = bool(context.platform.config.clusters)
        self.metrics.clusters.describe(await list_clusters(context) if has_clusters else [])
        self.metrics.notifications.describe_backlogs(await _backlogs(context))
        due, now = await context.store.schedules.first_due_time(), context.clock.now()
        self.metrics.schedule_lag.set(max(0, (now - (due or now)).total_seconds()))
        body = generate_latest(self.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


async def _backlogs(context: RequestContext) -> dict[str, tuple[int, float]]:
    """Return how many notifications each receiver is owed, and the age of the oldest."""
    store, backlogs = context.store.notifications, dict[str, tuple[int, float]]()
    if context.platform.receivers:
        for receiver, positions in (await store.get_positions()).items():
            owed = await store.measure_backlog(positions)
            lag = (context.clock.now() - owed.since).total_seconds() if owed.since else 0
            backlogs[receiver] = owed.count, max(0, lag)
    return backlogs
