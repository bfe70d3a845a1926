"""The route that gives links to Spark UIs, and the proxy that those links lead to.

Any replica serves any link, as a ticket is checked against the store on each request. Requests wait
their turn for a driver, and one job can take only a few of the turns.
"""

from __future__ import annotations

import asyncio
import contextlib
import re
import weakref
from collections.abc import AsyncIterator

import structlog
from aiohttp import web

from orchestrator.api.guards import CONTEXT, require_loopback_name
from orchestrator.api.jobs import job_of, model_response
from orchestrator.api.parameters import refuse_unknown
from orchestrator.api.spark_ui import origins, rewriting
from orchestrator.backends.driver_ui import UiResponse
from orchestrator.clock import Clock
from orchestrator.errors import BerthError, Conflict, Forbidden, NotFound, TooMany, Unavailable
from orchestrator.intake.spark_ui import history_url, issue_ticket, redeem_ticket
from orchestrator.platform import CurrentPlatform, Platform
from orchestrator.records import JobRecord
from orchestrator.status import State, UiLink
from orchestrator.store import Store

log = structlog.get_logger()

REQUESTS_AT_ONCE = 32
REQUESTS_AT_ONCE_FOR_A_JOB = 4
_TURN_SECONDS = 30
_SEND_SECONDS = 60
_PROBE_SECONDS = 2
_PATH = re.compile(r"(/ui/([^/?]*))(.*)")
_ALWAYS_SENT = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # The address holds the ticket.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",  # So a job's script cannot steer Berth's tab.
}


class ReadOnly(BerthError):
    code = "method_not_allowed"
    status = 405


class SparkUiRoutes:
    def __init__(
        self, store: Store, platform: CurrentPlatform, clock: Clock, port: int | None
    ) -> None:
        self._store, self._platform, self._clock = store, platform, clock
        self._port = port  # Of the proxy, if there is one.
        self._turns = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._turns_by_job = weakref.WeakValueDictionary[str, asyncio.Semaphore]()

    async def link(self, request: web.Request) -> web.Response:
        refuse_unknown(request.query)
        context, job = request[CONTEXT], await job_of(request)
        context.caller.require_reader(job)
        if job.state.is_final:
            link = UiLink(url=history_url(job), kind="history")
        else:
            origin = origins.ui_origin(context.platform.config, job.id, request.host, self._port)
            await self._require_ui(context.platform, job)
            ticket, expires_at = await issue_ticket(context, job)
            link = UiLink(url=f"{origin}/ui/{ticket}/", kind="live", expires_at=expires_at)
        return model_response(link, 200, **{"Cache-Control": "no-store"})

    async def proxy(self, request: web.Request) -> web.StreamResponse:
        """Answer any request to the UI's origin. An error is plain text, for a person to read."""
        if request.raw_path == "/favicon.ico":  # Browsers ask for it by themselves.
            return web.Response(status=204)
        try:
            return await self._pass_on(request)
        except BerthError as error:
            return _error_page(error)
        except Exception:
            log.exception("a request for a Spark UI failed")  # Not its path, which has the ticket.
            remedy = "Report this, with the server's log."
            return _error_page(BerthError("Berth failed.", remedy=remedy))

    async def _require_ui(self, platform: Platform, job: JobRecord) -> None:
        """Raise if a link would lead nowhere. One to a UI that is still coming up is good."""
        if job.state is not State.RUNNING:
            message = f"The job {job.id} is {job.state}, so it has no Spark UI yet."
            remedy = f"Ask again once it runs. `berth status {job.id}` says what it waits for."
            raise Conflict(message, remedy=remedy, code="job_not_running")
        if not job.attempt.state.is_final:
            with contextlib.suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_PROBE_SECONDS), self._turn(job.id):
                    await (await platform.backend_of(job.attempt)).fetch_ui(
                        job.id, job.attempt, "/"
                    )

    async def _pass_on(self, request: web.Request) -> web.StreamResponse:
        platform = self._platform.get()
        job, prefix, target = await self._admit(request, platform)
        if job.state.is_final:
            return _response(UiResponse(302, {"location": history_url(job)}, b""))
        if not target.startswith("/"):
            return _response(UiResponse(302, {"location": f"{prefix}/"}, b""))
        if job.state is not State.RUNNING or job.attempt.state.is_final:
            message = f"The job {job.id} has no driver running just now."
            raise Unavailable(message, remedy="This page opens its next attempt, if there is one.")
        backend = await platform.backend_of(job.attempt)
        headers = rewriting.request_headers(request.headers, prefix)
        async with self._turn(job.id):
            answer = await backend.fetch_ui(job.id, job.attempt, target, headers)
            answer = await asyncio.to_thread(rewriting.for_browser, answer, target, prefix)
            # It is sent within the turn, or slow readers could hold any number of bodies.
            return await _send(request, _response(answer))

    async def _admit(self, request: web.Request, platform: Platform) -> tuple[JobRecord, str, str]:
        """Return the job, the prefix and the target of a request that may be passed on."""
        if not await self._store.tokens.exist():
            require_loopback_name(request)
        if request.method not in ("GET", "HEAD"):
            raise ReadOnly("Berth's proxy only reads.", remedy="To stop a job, use `berth cancel`.")
        if "Service-Worker" in request.headers:  # One would outlive its job, and its ticket.
            raise Forbidden("A Spark UI may not have a service worker.", remedy="Remove it.")
        if not (path := _PATH.fullmatch(request.raw_path)):
            remedy = "Get a link from Berth's page, or with `berth ui ID`."
            raise NotFound("This port serves only jobs' Spark UIs.", remedy=remedy)
        prefix, ticket, target = path.groups()
        job = await redeem_ticket(self._store, platform.config, self._clock.now(), ticket)
        origins.require_own_host(platform.config, job.id, request.host)
        rewriting.refuse_kill(target)
        return job, prefix, target

    @contextlib.asynccontextmanager
    async def _turn(self, job_id: str) -> AsyncIterator[None]:
        of_job = self._turns_by_job.setdefault(
            job_id, asyncio.Semaphore(REQUESTS_AT_ONCE_FOR_A_JOB)
        )
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_TURN_SECONDS):
                    await held.enter_async_context(of_job)
                    await held.enter_async_context(self._turns)
            except TimeoutError:
                message = "Too many requests are waiting for Spark UIs."
                raise TooMany(message, remedy="Close some of their tabs.") from None
            yield


def _response(answer: UiResponse) -> web.Response:
    response = web.Response(status=answer.status, body=answer.body, headers=_ALWAYS_SENT)
    response.headers.update(answer.headers)
    return response


def _error_page(error: BerthError) -> web.Response:
    headers = {"content-type": "text/plain; charset=utf-8"}
    if isinstance(error, Unavailable | TooMany):
        headers |= {"Retry-After": "3", "Refresh": "3"}
    elif isinstance(error, ReadOnly):
        headers["Allow"] = "GET, HEAD"
    text = f"{error.message}\n{error.remedy}\n"
    return _response(UiResponse(error.status, headers, text.encode(errors="replace")))


async def _send(request: web.Request, response: web.Response) -> web.Response:
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            await response.prepare(request)
            await response.write_eof()
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return response
