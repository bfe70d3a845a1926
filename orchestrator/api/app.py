"""The table of routes."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from orchestrator.api import (
    clusters,
    executors,
    jobs,
    livy,
    nodes,
    page,
    queues,
    restored,
    schedules,
    sizing,
)
from orchestrator.api.bundles import BundleRoutes
from orchestrator.api.guards import RequestGuard
from orchestrator.api.jobs import json_response
from orchestrator.api.metrics import MetricsRoute
from orchestrator.api.openapi.document import openapi_json
from orchestrator.api.probes import ProbeRoutes
from orchestrator.api.problems import as_problems
from orchestrator.api.spark_ui.routes import SparkUiRoutes
from orchestrator.api.streams import StreamRoutes
from orchestrator.api.whoami import whoami
from orchestrator.clock import Clock
from orchestrator.leader.supervisor import Supervisor
from orchestrator.platform import CurrentPlatform
from orchestrator.spec.schema.json_schema import FileKind, json_schema
from orchestrator.store import Store
from orchestrator.telemetry.metrics import Metrics

MAX_BODY = 2**20


def make_app(
    store: Store,
    platform: CurrentPlatform,
    supervisor: Supervisor,
    metrics: Metrics,
    clock: Clock,
    spark_ui: SparkUiRoutes,
    *,
    is_private: bool,
) -> web.Application:
    streams, bundles = StreamRoutes(store), BundleRoutes(store)
    probes = ProbeRoutes(store, supervisor)
    guard = RequestGuard(store, platform, clock, is_private=is_private)
    app = web.Application(middlewares=[as_problems, guard.middleware], client_max_size=MAX_BODY)
    app.add_routes(
        [
            web.post("/v1/jobs", jobs.submit),
            web.get("/v1/jobs", jobs.list_jobs),
            web.post("/v1/jobs/cancel", jobs.cancel_matching),
            web.post("/v1/check", jobs.check),
            web.get("/v1/nodes", nodes.list_nodes),
            web.get("/v1/jobs/{id}", jobs.show),
            web.patch("/v1/jobs/{id}", jobs.patch),
            web.post("/v1/jobs/{id}/rerun", jobs.rerun),
            web.get("/v1/jobs/{id}/config", jobs.show_config),
            web.get("/v1/jobs/{id}/ui", spark_ui.link, allow_head=False),
            web.post("/v1/jobs/{id}/cancel", jobs.cancel),
            web.post("/v1/jobs/{id}/release", restored.release),
            web.get("/v1/jobs/{id}/events", streams.job_events, allow_head=False),
            web.get("/v1/jobs/{id}/logs", streams.logs, allow_head=False),
            web.get("/v1/jobs/{id}/executors", executors.list_executors),
            web.get("/v1/jobs/{id}/advice", sizing.advice),
            web.get("/v1/usage", sizing.usage),
            web.get("/v1/events", streams.all_events, allow_head=False),
            web.get("/v1/queues", queues.list_queues),
            web.post("/v1/queues/{name:[^/]+}/pause", queues.pause),
            web.post("/v1/queues/{name:[^/]+}/resume", queues.resume),
            web.get("/v1/clusters", clusters.list_clusters),
            web.post("/v1/clusters/{name:[^/]+}/drain", clusters.drain),
            web.post("/v1/clusters/{name:[^/]+}/resume", clusters.resume),
            web.post("/v1/clusters/{name:[^/]+}/declare-lost", clusters.declare_lost),
            web.get("/v1/schedules", schedules.list_schedules),
            web.put("/v1/schedules/{name:[^/]+}", schedules.apply),
            web.get("/v1/schedules/{name:[^/]+}", schedules.show),
            web.delete("/v1/schedules/{name:[^/]+}", schedules.delete),
            web.get("/v1/schedules/{name:[^/]+}/slots", schedules.list_slots),
            web.post("/v1/schedules/{name:[^/]+}/pause", schedules.pause),
            web.post("/v1/schedules/{name:[^/]+}/resume", schedules.resume),
            web.post("/v1/schedules/{name:[^/]+}/run", schedules.run),
            web.post("/v1/schedules/{name:[^/]+}/backfill", schedules.backfill),
            web.get("/v1/whoami", whoami),
            web.put("/v1/bundles/{sha256}", bundles.upload),
            web.head("/v1/bundles/{sha256}", bundles.exists),
            *livy.routes(store),
            web.get("/healthz", probes.live),
            web.get("/readyz", probes.ready),
            web.get("/metrics", MetricsRoute(metrics).scrape),
            web.get("/openapi.json", _document(openapi_json)),
            web.get("/schemas/job.json", _document(lambda: _schema_json("job"))),
            web.get("/schemas/config.json", _document(lambda: _schema_json("config"))),
            web.get("/", page.serve),
            web.get("/assets/{file}", page.serve),
        ]
    )
    app.on_shutdown.append(streams.close)
    return app


def make_bundle_app(store: Store) -> web.Application:
    """Make the app that pods reach. It serves only bundles, to whoever knows their digests."""
    app = web.Application(middlewares=[as_problems])
    app.router.add_get("/v1/bundles/{sha256}", BundleRoutes(store).download, allow_head=False)
    return app


def make_ui_app(spark_ui: SparkUiRoutes) -> web.Application:
    """Make the app of the Spark UIs' origin, which runs jobs' scripts and so has no other route."""
    app = web.Application()
    app.router.add_route("*", "/{path:(?s:.*)}", spark_ui.proxy)
    return app


def _document(make: Callable[[], bytes]) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(make))

    return send


@functools.cache
def _schema_json(kind: FileKind) -> bytes:
    return orjson.dumps(json_schema(kind))
