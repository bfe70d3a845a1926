"""The route that tells callers who they are."""

from __future__ import annotations

from aiohttp import web

from orchestrator.access.identity import Token
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import model_response
from orchestrator.api.responses import Caller


async def whoami(request: web.Request) -> web.Response:
    grant = request[CONTEXT].caller
    caller = Caller(
        user=grant.user,
        role=grant.role,
        queues=list(grant.queues),
        clusters=list(grant.clusters),
        shared_queues=sorted(grant.shared_queues),
        expires_at=grant.expires_at if isinstance(grant, Token) else None,
    )
    return model_response(caller)
