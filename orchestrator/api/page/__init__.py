"""Serves the web page. Its files hold no data, so they need no token."""

from __future__ import annotations

import asyncio
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import PurePosixPath

from aiohttp import web

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{use} 'none'" for use in ("base-uri", "form-action", "frame-ancestors")),
    "require-trusted-types-for 'script'",  # So the browser itself refuses `innerHTML`.
)
_HEADERS = {
    "Cache-Control": "no-cache",  # An upgrade must not leave old modules among new ones.
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class _Asset:
    body: bytes
    type: str
    etag: str


async def serve(request: web.Request) -> web.Response:
    """Serve a file of the page. Its name is looked up in a table, and never joined to a path."""
    assets = await asyncio.to_thread(_assets)
    if (asset := assets.get(request.match_info.get("file", "index.html"))) is None:
        raise web.HTTPNotFound
    headers = {**_HEADERS, "ETag": asset.etag}
    if request.headers.get("If-None-Match") == asset.etag:
        return web.Response(status=304, headers=headers)
    return web.Response(body=asset.body, headers=headers, content_type=asset.type, charset="utf-8")


@functools.cache
def _assets() -> Mapping[str, _Asset]:
    found = {}
    for file in (resources.files(__package__) / "assets").iterdir():
        if kind := _TYPES.get(PurePosixPath(file.name).suffix):
            body = file.read_bytes()
            found[file.name] = _Asset(body, kind, f'"{hashlib.sha256(body).hexdigest()[:16]}"')
    return found
