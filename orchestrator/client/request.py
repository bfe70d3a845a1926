"""One HTTP request of the client."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

import aiohttp

from orchestrator.client.errors import error_from_response, translate_connection_errors


class Request:
    """Gives `async with` a successful response. A failure, then or within the block, is BerthError.

    It is not an `asynccontextmanager`, because streams yield inside it. A loop that shuts down
    closes all open generators in any order, and would log an error for each unfinished stream.
    """

    def __init__(
        self, server: str, send: Callable[[], AbstractAsyncContextManager[aiohttp.ClientResponse]]
    ) -> None:
        self._server, self._send = server, send

    async def __aenter__(self) -> aiohttp.ClientResponse:
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(translate_connection_errors(self._server))
            response = await stack.enter_async_context(self._send())
            if not response.ok:
                raise error_from_response(self._server, response.status, await response.read())
            self._stack = stack.pop_all()
        return response

    async def __aexit__(self, *error: Any) -> None:
        await self._stack.__aexit__(*error)
