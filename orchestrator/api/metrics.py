"""The route that Prometheus scrapes."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from orchestrator.api.guards import CONTEXT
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
        body = generate_latest(self.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
