"""The routes that list, pause and resume queues."""

from __future__ import annotations

from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import model_response
from orchestrator.api.parameters import refuse_unknown
from orchestrator.api.responses import QueueList


async def list_queues(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    queues = QueueList(items=await intake.list_queues(request[CONTEXT]))
    return model_response(queues)


async def pause(request: web.Request) -> web.Response:
    return await _set_paused(request, is_paused=True)


async def resume(request: web.Request) -> web.Response:
    return await _set_paused(request, is_paused=False)


async def _set_paused(request: web.Request, *, is_paused: bool) -> web.Response:
    refuse_unknown(request.query)
    name = request.match_info["name"]
    queue = await intake.set_paused(request[CONTEXT], name, is_paused=is_paused)
    return model_response(queue)
