"""The route that Prometheus scrapes."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from orchestrator.spec import Config
from orchestrator.spec.config import DEFAULT_QUEUE
from orchestrator.store import Store
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class MetricsRoute:
    store: Store
    config: Config
    metrics: Metrics

    async def scrape(self, _request: web.Request) -> web.Response:
        queues = DEFAULT_QUEUE, *self.config.queues
        self.metrics.count_jobs(await self.store.count_unfinished(), queues)
        body = generate_latest(self.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
