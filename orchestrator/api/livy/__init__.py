"""Livy's batch API, so that its clients move to Berth by changing a URL."""

from __future__ import annotations

from aiohttp import web

from orchestrator.api.describing import TEXT, as_json, parameter, ref, route
from orchestrator.api.livy.batches import BatchRoutes
from orchestrator.api.livy.views import Batch, BatchState
from orchestrator.intake import Intake
from orchestrator.spec.fields import Json
from orchestrator.spec.livy import BatchRequest
from orchestrator.store import Store

MODELS: tuple[tuple[type, str], ...] = (
    (BatchRequest, "validation"),
    (Batch, "serialization"),
    (BatchState, "serialization"),
)
_INTEGER = {"type": "integer"}


def routes(store: Store, intake: Intake) -> list[web.RouteDef]:
    batches = BatchRoutes(store, intake)
    return [
        web.post("/batches", batches.submit),
        web.post("/batches/", batches.submit),
        web.get("/batches", batches.page, allow_head=False),
        web.get("/batches/", batches.page, allow_head=False),
        web.get("/batches/{id}", batches.show),
        web.delete("/batches/{id}", batches.delete),
        web.get("/batches/{id}/state", batches.state),
        web.get("/batches/{id}/log", batches.log, allow_head=False),
    ]


def paths() -> Json:
    batch, batch_id = as_json(ref("Batch")), parameter("id", "path")
    window = [parameter("from", "query", _INTEGER), parameter("size", "query", _INTEGER)]
    place = {"from": _INTEGER, "total": _INTEGER}
    listing = _object(**place, sessions={"type": "array", "items": ref("Batch")})
    log = _object(id=_INTEGER, **place, log={"type": "array", "items": TEXT})
    submission = [parameter("Idempotency-Key", "header"), parameter("doAs", "query")]
    state, request = as_json(ref("BatchState")), as_json(ref("BatchRequest"))
    batches = {
        "post": route("Livy: queue a batch", submission, {201: batch}, request),
        "get": route("Livy: list batches, oldest first", window, {200: listing}),
    }
    return {
        "/batches": batches,
        "/batches/{id}": {
            "get": route("Livy: show a batch, by number or name", [batch_id], {200: batch}),
            "delete": route("Livy: stop and hide a batch", [batch_id], {200: _object(msg=TEXT)}),
        },
        "/batches/{id}/state": {"get": route("Livy: a batch's state", [batch_id], {200: state})},
        "/batches/{id}/log": {"get": route("Livy: a batch's log", [batch_id, *window], {200: log})},
    }


def _object(**properties: Json) -> Json:
    return as_json({"type": "object", "required": list(properties), "properties": properties})
