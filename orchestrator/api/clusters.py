"""The routes that list, drain and resume clusters, and declare them lost."""

from __future__ import annotations

from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import model_response
from orchestrator.api.parameters import refuse_unknown
from orchestrator.api.responses import ClusterList
from orchestrator.store.clusters import ClusterState


async def list_clusters(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    return model_response(ClusterList(items=await intake.list_clusters(request[CONTEXT])))


async def drain(request: web.Request) -> web.Response:
    return await _set_state(request, "drained")


async def resume(request: web.Request) -> web.Response:
    return await _set_state(request, "open")


async def declare_lost(request: web.Request) -> web.Response:
    return await _set_state(request, "lost")


async def _set_state(request: web.Request, state: ClusterState) -> web.Response:
    refuse_unknown(request.query)
    name = request.match_info["name"]
    return model_response(await intake.set_cluster_state(request[CONTEXT], name, state))
