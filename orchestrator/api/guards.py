"""Guards every request: checks its token, limits its rate, and refuses other sites' pages."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from orchestrator.access.identity import ANYONE, Grant
from orchestrator.access.rate_limit import RateLimit
from orchestrator.clock import Clock
from orchestrator.errors import BerthError, Forbidden, TooMany
from orchestrator.intake import RequestContext
from orchestrator.platform import CurrentPlatform
from orchestrator.store import Store

CONTEXT = web.RequestKey("context", RequestContext)
# For a request that lasts. It gives the caller's present rights, or raises if they have none.
IDENTIFY_AGAIN = web.RequestKey[Callable[[web.Request], Awaitable[Grant]]]("identify_again")

# Routes that tell nothing of any job, as the table of routes spells them.
OPEN_PATHS = frozenset(
    {"/healthz", "/readyz", "/openapi.json", "/schemas/job.json", "/schemas/config.json"}
    | {"/", "/assets/{file}"}
)
# A page may send these to another origin without asking first.
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain")
_TAKE_NO_BODY = ("/cancel", "/declare-lost", "/drain", "/pause", "/resume", "/run")
_BURST_SECONDS = 2
WRONG_TOKENS_AT_ONCE = 20  # From one address, and then one a second.


class Unauthenticated(BerthError):
    code = "unauthenticated"
    status = 401


class UnsupportedType(BerthError):
    code = "unsupported_media_type"
    status = 415


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_loopback_name(request: web.Request) -> None:
    """Guard a server with no tokens against a site that points its own name at 127.0.0.1."""
    if not _names_loopback(request.headers.get("Host", "localhost")):
        remedy = "Use 127.0.0.1, or create a token."
        raise Forbidden("With no tokens, Berth answers only to loopback names.", remedy=remedy)


class RequestGuard:
    def __init__(
        self, store: Store, platform: CurrentPlatform, clock: Clock, *, is_private: bool
    ) -> None:
        self._store, self._platform, self._clock = store, platform, clock
        self._is_private = is_private  # Behind a socket that only its own user can open.
        self._has_tokens = False
        self._requests, self._wrong_tokens = RateLimit(), RateLimit()

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource
        if resource is None or resource.canonical not in OPEN_PATHS:
            _refuse_other_origins(request)
            caller, platform = await self._identify(request), self._platform.get()
            request[CONTEXT] = RequestContext(caller, platform, self._store, self._clock)
            request[IDENTIFY_AGAIN] = self._identify
            self._limit_rate(caller.user, platform.config.max_requests_per_second)
            _refuse_forms(request)
        return await handler(request)

    async def _identify(self, request: web.Request) -> Grant:
        if self._is_private:
            return ANYONE
        # The first token closes the server for good, with no restart.
        self._has_tokens = self._has_tokens or await self._store.tokens.exist()
        if not self._has_tokens:
            require_loopback_name(request)
            return ANYONE
        secret = _secret(request.headers.get("Authorization", ""))
        remedy = "Set BERTH_TOKEN to one from `berth token create`, or send it as a Bearer."
        if not secret:
            raise Unauthenticated("This server needs a token.", remedy=remedy)
        # A good token is never held to this limit: strangers may share its address.
        if token := await self._store.tokens.find(secret):
            if token.has_expired(self._clock.now()):
                message = f"This token expired at {token.expires_at:%Y-%m-%d %H:%M} UTC."
                raise Unauthenticated(message, remedy=remedy, code="token_expired")
            return token.under(self._platform.get().config)
        address, now = request.remote, time.monotonic()
        if self._wrong_tokens.allows(address, now, per_second=1, burst=WRONG_TOKENS_AT_ONCE):
            raise Unauthenticated("This token is unknown, or revoked.", remedy=remedy)
        message = "This token is unknown, or revoked, and so were too many from this address."
        raise TooMany(message, remedy=remedy, code="too_many_wrong_tokens")

    def _limit_rate(self, user: str | None, rate: float) -> None:
        """Take one request from the user's token bucket, or raise TooMany."""
        burst = rate * _BURST_SECONDS
        if not self._requests.allows(user, time.monotonic(), per_second=rate, burst=burst):
            message = f"This is over {rate:,.0f} requests a second."
            raise TooMany(message, remedy="Slow down, or follow events instead of polling.")


def _secret(authorization: str) -> str:
    """Return the token in a Bearer header, or in a Basic password, as Livy's clients send it."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2].strip()
    return credentials.strip() if scheme.lower() == "bearer" else ""


def _refuse_other_origins(request: web.Request) -> None:
    """Refuse another site's page, for which a browser would send requests even to loopback."""
    origin = request.headers.get("Origin")
    if origin and origin.partition("://")[2] != request.headers.get("Host"):
        remedy = "Call Berth from a program, such as `berth` or curl."
        raise Forbidden("Pages of another origin may not call Berth.", remedy=remedy)


def _refuse_forms(request: web.Request) -> None:
    takes_a_job = request.method == "POST" and not request.path.endswith(_TAKE_NO_BODY)
    if takes_a_job and request.body_exists and request.content_type in _FORM_TYPES:
        raise UnsupportedType(
            f"The body is marked as {request.content_type}.",
            remedy="Send `Content-Type: application/json` or `application/yaml`.",
        )


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
