"""The route that releases a job which has been held since the database was restored."""

from __future__ import annotations

from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import as_seen_by, job_of, json_response


async def release(request: web.Request) -> web.Response:
    job = await intake.release_job(request[CONTEXT], await job_of(request))
    return json_response(as_seen_by(request, job))
