"""The route that Prometheus scrapes."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from orchestrator.api.guards import CONTEXT
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class MetricsRoute:
    metrics: Metrics

    async def scrape(self, request: web.Request) -> web.Response:
        context = request[CONTEXT]
        queues = context.platform.config.queue_names
        self.metrics.count_jobs(await context.store.count_unfinished(), queues)
        body = generate_latest(self.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
