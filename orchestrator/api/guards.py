"""Keeps web pages out. A browser will send requests to loopback for any site that it shows."""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from orchestrator.errors import BerthError

# A page may send these to another origin without asking first.
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain")


class Forbidden(BerthError):
    code = "forbidden"
    status = 403


class UnsupportedType(BerthError):
    code = "unsupported_media_type"
    status = 415


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@web.middleware
async def refuse_web_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "localhost")
    # A site can point its own name at 127.0.0.1, and then counts as the same origin.
    if not is_loopback(_hostname(f"//{host}")):
        raise Forbidden("This server answers only to loopback names.", remedy="Use 127.0.0.1.")
    if (origin := request.headers.get("Origin")) and origin.partition("://")[2] != host:
        remedy = "Call Berth from a program, such as `berth` or curl."
        raise Forbidden("Pages of another origin may not call Berth.", remedy=remedy)
    if request.method == "POST" and request.body_exists and request.content_type in _FORM_TYPES:
        raise UnsupportedType(
            f"The body is marked as {request.content_type}.",
            remedy="Send `Content-Type: application/json` or `application/yaml`.",
        )
    return await handler(request)


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
