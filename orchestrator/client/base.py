"""What every call of `Client` builds on: its connections, requests, pages and uploads."""

from __future__ import annotations

import asyncio
import hashlib
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import orjson

from orchestrator.client.errors import DEFAULT_SERVER, unexpected_response
from orchestrator.client.requests import (
    JobBody,
    JobSource,
    Query,
    job_body,
    to_json,
)
from orchestrator.client.session import Session
from orchestrator.errors import NotFound, TooMany
from orchestrator.timing import backoff

OnProgress = Callable[[int, int], object]

JSON_HEADERS = {"Content-Type": "application/json"}
_BUSY_SECONDS = 120
_CHUNK_BYTES = 2**18


class BaseClient:
    def __init__(self, server: str | None = None, *, token: str | None = None) -> None:
        self.server = server or os.environ.get("BERTH_SERVER") or DEFAULT_SERVER
        self._token = token or os.environ.get("BERTH_TOKEN")
        self._session: Session | None = None

    async def __aenter__(self) -> Self:
        if self._session and self._session.is_closed:
            self._session = None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the connections. Calls in other tasks raise BerthError, and jobs carry on."""
        if self._session:
            await self._session.close()

    async def upload(self, archive: bytes, *, on_progress: OnProgress | None = None) -> str:
        """Store a tar.gz, unless the server has it, and return the digest for a job's `bundle`.

        As it goes, `on_progress(sent, total)` is called with counts of bytes, on the event loop.
        """
        digest = (await asyncio.to_thread(hashlib.sha256, archive)).hexdigest()
        try:
            async with self._request("HEAD", f"/v1/bundles/{digest}"):
                return digest
        except NotFound:
            chunks, size = _chunks(archive, on_progress), {"Content-Length": str(len(archive))}
            await self._request_json("PUT", f"/v1/bundles/{digest}", data=chunks, headers=size)
            return digest

    async def _items(
        self, method: str, path: str, query: Query, limit: int | None
    ) -> AsyncIterator[dict[str, Any]]:
        """Yield the items of page after page."""
        cursor = ""
        while cursor is not None and limit != 0:
            paging = ("limit", str(min(limit or 1000, 1000))), ("cursor", cursor)
            page = await self._request_json(method, path, params=[*query, *paging])
            for item in page["items"]:
                yield item
            cursor, limit = page["next"], limit and limit - len(page["items"])

    async def _request_json(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """Send a request, and again for a while if the server has no turn for its check.

        Such a request has changed nothing, so it is safe to repeat.
        """
        give_up_at, delays = time.monotonic() + _BUSY_SECONDS, backoff(first=1.5, longest=8)
        while True:
            try:
                return await self._request_json_once(method, path, **options)
            except TooMany as error:
                if error.code != "too_many_checks" or time.monotonic() >= give_up_at:
                    raise
            await asyncio.sleep(next(delays))

    async def _request_json_once(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        async with self._request(method, path, **options) as response:
            body = await response.read()
        try:
            return dict(orjson.loads(body))
        except (ValueError, TypeError):
            raise unexpected_response(self.server, response.status) from None

    def _request(
        self, method: str, path: str, **options: Any
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        self._session = self._session or Session(self.server, self._token)
        return self._session.request(method, path, **options)


async def _chunks(data: bytes, on_progress: OnProgress | None) -> AsyncIterator[bytes]:
    for start in range(0, len(data), _CHUNK_BYTES):
        yield data[start : start + _CHUNK_BYTES]
        if on_progress:
            on_progress(min(start + _CHUNK_BYTES, len(data)), len(data))


def path_of(collection: str, name: str) -> str:
    return f"/v1/{collection}/{quote(name or ' ', safe='', errors='replace')}"


async def read_job(
    job: JobSource, base: str | Path | None, *, pack: bool, wants_schedules: bool = False
) -> JobBody:
    if not isinstance(job, str | os.PathLike) and base is None:
        return JobBody(to_json(job))
    return await asyncio.to_thread(job_body, job, base, pack=pack, wants_schedules=wants_schedules)
