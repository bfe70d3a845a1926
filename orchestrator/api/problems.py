"""Turns every error into an RFC 9457 problem document, with a code, a message and a remedy."""

from __future__ import annotations

import json
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from orchestrator.errors import BadRequest, BerthError
from orchestrator.spec.parsers.values import UNSTORABLE

log = structlog.get_logger()

_LIVY_PATHS = ("/batches", "/sessions", "/version")


@web.middleware
async def as_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    headers = {}
    try:
        _require_text(request.rel_url.raw_query_string)
        return await handler(request)
    except BerthError as error:
        status, content = 400 if error.code == "malformed" else error.status, error.to_json()
        headers = {"Retry-After": "1"} if status in (429, 503) else {}
        headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    except web.HTTPError as error:
        status, content = error.status, _of_http_error(request, error)
        headers = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else {}
    except (web.RequestPayloadError, ConnectionError):
        remedy = "Send it again, whole."
        status, content = (
            400,
            BadRequest("The body is cut off or garbled.", remedy=remedy).to_json(),
        )
    except Exception:
        log.exception("a request failed", method=request.method, path=request.path)
        remedy = "Report this, with the server's log."
        status, content = 500, BerthError("Berth failed.", remedy=remedy).to_json()
    if request.path.startswith(_LIVY_PATHS):
        status = 400 if status == 422 else status
        content["msg"] = _in_one_text(content)
        if status == 401:  # Java's and PowerShell's clients send a password only when asked so.
            headers["WWW-Authenticate"] = 'Basic realm="Berth"'
    standard = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    # Unlike orjson, this can write the half of a surrogate pair that a bad request may hold.
    body = json.dumps({**standard, "detail": content["message"], **content}).encode()
    response = web.Response(
        body=body, status=status, headers=headers, content_type="application/problem+json"
    )
    if content["code"] == "too_many_open_files":  # An idle connection would hold a file too.
        response.force_close()
    return response


def _require_text(raw_query: str) -> None:
    """Refuse a query that is not UTF-8, which aiohttp would pass on as some other text."""
    if UNSTORABLE.search(unquote(raw_query, errors="surrogateescape")):
        message = "The query holds a NUL, half a surrogate pair, or bytes that are not UTF-8."
        raise BadRequest(message, remedy="Remove that character, or encode it as UTF-8.")


def _in_one_text(content: dict[str, Any]) -> str:
    """Join every fault and its remedy, since Livy's clients show only `msg`."""
    return "\n".join(
        ": ".join(filter(None, (each.get("field"), f"{each['message']} {each['remedy']}")))
        for each in content.get("errors") or [content]
    )


def _of_http_error(request: web.Request, error: web.HTTPError) -> dict[str, Any]:
    code = HTTPStatus(error.status).name.lower()
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        message = f"The body is over {request.client_max_size // 1024:,} KiB."
        return BerthError(message, remedy="Put files in a bundle.", code="too_large").to_json()
    message = f"There is no route {request.method} {request.rel_url.raw_path}."
    remedy = "Jobs are at /v1/jobs."
    if request.path.startswith(_LIVY_PATHS):
        remedy = "Of Livy's API, Berth has /batches, and no interactive sessions."
    return BerthError(message, remedy=remedy, code=code).to_json()
