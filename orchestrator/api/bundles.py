"""The routes that take bundles in, and hand them to pods."""

from __future__ import annotations

import asyncio
import hashlib
import tempfile
from dataclasses import dataclass
from typing import IO

import orjson
from aiohttp import web

from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import json_response
from orchestrator.api.parameters import parameter
from orchestrator.bundles import MAX_PACKED_BYTES, list_files
from orchestrator.bundles.archive import TOO_LARGE_REMEDY
from orchestrator.errors import InvalidInput, NotFound, TooLarge, Unavailable
from orchestrator.spec.parsers import values
from orchestrator.store import Store


@dataclass(frozen=True)
class BundleRoutes:
    store: Store

    async def upload(self, request: web.Request) -> web.Response:
        request[CONTEXT].caller.require_submitter()
        digest = _digest(request)
        with tempfile.SpooledTemporaryFile(max_size=4 * 2**20) as file:
            if (actual := await _receive(request, file)) != digest:
                problem = f"The body's SHA-256 is {actual}, not the one in the URL."
                raise InvalidInput.of(problem, "Upload it again, under its own digest.")
            if is_new := not await self.store.bundles.touch(digest):
                file.seek(0)
                files = await asyncio.to_thread(list_files, file)
                file.seek(0)
                await self.store.bundles.put(digest, file, files)
        return json_response(orjson.dumps({"bundle": digest}), 201 if is_new else 200)

    async def exists(self, request: web.Request) -> web.Response:
        request[CONTEXT].caller.require_submitter()
        return web.Response(status=200 if await self.store.bundles.touch(_digest(request)) else 404)

    async def download(self, request: web.Request) -> web.StreamResponse:
        if (size := await self.store.bundles.size(_digest(request))) is None:
            raise NotFound("There is no such bundle.", remedy="Submit the job again.")
        response = web.StreamResponse(headers={"Content-Type": "application/gzip"})
        response.content_length = size
        await response.prepare(request)
        async for chunk in self.store.bundles.chunks(_digest(request)):
            await response.write(chunk)
        return response


def _digest(request: web.Request) -> str:
    return parameter(request.match_info, "sha256", values.sha256, "")


async def _receive(request: web.Request, file: IO[bytes]) -> str:
    too_large = TooLarge(
        f"The bundle is over {MAX_PACKED_BYTES >> 20} MiB.", remedy=TOO_LARGE_REMEDY
    )
    if (request.content_length or 0) > MAX_PACKED_BYTES:
        raise too_large
    digest, size = hashlib.sha256(), 0
    async for data in request.content.iter_any():
        if (size := size + len(data)) > MAX_PACKED_BYTES:
            raise too_large
        digest.update(data)
        try:
            await asyncio.to_thread(file.write, data)
        except OSError as error:
            message = f"The server cannot hold the upload: {error.strerror}."
            raise Unavailable(message, remedy="Free room in its temporary folder.") from None
    return digest.hexdigest()
