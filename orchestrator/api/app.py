"""The table of routes."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from orchestrator.api import livy, page
from orchestrator.api.bundles import BundleRoutes
from orchestrator.api.guards import Gate
from orchestrator.api.inspection import InspectionRoutes
from orchestrator.api.jobs import JobRoutes, json_response
from orchestrator.api.metrics import MetricsRoute
from orchestrator.api.openapi.document import openapi_json
from orchestrator.api.problems import as_problems
from orchestrator.api.streams import StreamRoutes
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.intake import Intake
from orchestrator.spec.schema.json_schema import FileKind, json_schema
from orchestrator.store import Store
from orchestrator.telemetry.metrics import Metrics

MAX_BODY = 2**20


def make_app(
    store: Store, intake: Intake, checker: PlacementChecker, metrics: Metrics, *, is_private: bool
) -> web.Application:
    jobs = JobRoutes(store, intake, checker)
    streams, bundles = StreamRoutes(store), BundleRoutes(store)
    inspection = InspectionRoutes(store, intake.config, checker)

    async def healthy(_: web.Request) -> web.Response:
        return json_response(orjson.dumps({"status": "ok"}))

    async def ready(request: web.Request) -> web.Response:
        await store.last_event_id()
        return await healthy(request)

    gate = Gate(store, intake.config.max_requests_per_second, is_private=is_private)
    app = web.Application(middlewares=[as_problems, gate.admit], client_max_size=MAX_BODY)
    app.add_routes(
        [
            web.post("/v1/jobs", jobs.submit),
            web.get("/v1/jobs", jobs.page),
            web.post("/v1/check", jobs.check),
            web.get("/v1/nodes", inspection.nodes),
            web.get("/v1/jobs/{id}", jobs.show),
            web.get("/v1/jobs/{id}/config", inspection.job_config),
            web.post("/v1/jobs/{id}/cancel", jobs.cancel),
            web.get("/v1/jobs/{id}/events", streams.job_events, allow_head=False),
            web.get("/v1/jobs/{id}/logs", streams.logs, allow_head=False),
            web.get("/v1/events", streams.all_events, allow_head=False),
            web.put("/v1/bundles/{sha256}", bundles.upload),
            web.head("/v1/bundles/{sha256}", bundles.exists),
            *livy.routes(store, intake),
            web.get("/healthz", healthy),
            web.get("/readyz", ready),
            web.get("/metrics", MetricsRoute(store, intake.config, metrics).scrape),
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
    """What pods may reach: a bundle's bytes, for those who know its digest, and nothing else."""
    app = web.Application(middlewares=[as_problems])
    app.router.add_get("/v1/bundles/{sha256}", BundleRoutes(store).download, allow_head=False)
    return app


def _document(make: Callable[[], bytes]) -> Handler:
    async def send(_: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(make))

    return send


@functools.cache
def _schema_json(kind: FileKind) -> bytes:
    return orjson.dumps(json_schema(kind))
