"""Livy's batch API, so that its clients move to Berth by changing a URL."""

from __future__ import annotations

from aiohttp import web

from orchestrator.api.livy.batches import BatchRoutes
from orchestrator.store import Store


def routes(store: Store) -> list[web.RouteDef]:
    batches = BatchRoutes(store)
    return [
        web.post("/batches", batches.submit),
        web.post("/batches/", batches.submit),
        web.get("/batches", batches.list_batches, allow_head=False),
        web.get("/batches/", batches.list_batches, allow_head=False),
        web.get("/batches/{id}", batches.show),
        web.delete("/batches/{id}", batches.delete),
        web.get("/batches/{id}/state", batches.state),
        web.get("/batches/{id}/log", batches.log, allow_head=False),
    ]
