"""The client's HTTP connections to one server.

A request that fails raises BerthError. Closing the session fails every request in progress at once.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

import aiohttp

from orchestrator.client.errors import (
    closed_error,
    error_from_response,
    translate_connection_errors,
)
from orchestrator.errors import Unavailable

_Send = Callable[[], AbstractAsyncContextManager[aiohttp.ClientResponse]]

_DEFAULT_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=120)


class Session:
    """Sends requests to a server, given as an HTTP URL or as `unix:` and the path of a socket."""

    def __init__(self, server: str, token: str | None) -> None:
        connector: aiohttp.BaseConnector
        if server.startswith("unix:"):
            connector = aiohttp.UnixConnector(server.removeprefix("unix:"), limit=0)
            self._url = "http://localhost"
        else:
            connector = aiohttp.TCPConnector(limit=0)
            self._url = (server if "://" in server else f"http://{server}").rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = aiohttp.ClientSession(
            connector=connector, headers=headers, timeout=_DEFAULT_TIMEOUT
        )
        self.server = server
        self.open_responses: set[aiohttp.ClientResponse] = set()

    @property
    def is_closed(self) -> bool:
        return self._http.closed

    async def close(self) -> None:
        for response in self.open_responses:
            response.close()  # Closing aiohttp's session would leave its readers waiting for ever.
        await self._http.close()

    def request(self, method: str, path: str, **options: Any) -> _Request:
        """Return a context manager that gives a successful response, or raises BerthError."""
        if self.is_closed:
            raise closed_error()
        send = functools.partial(self._http.request, method, self._url + path, **options)
        return _Request(self, send)


class _Request:
    """One request, from sending it to the end of its response.

    It is not an `asynccontextmanager`, because streams yield inside it. A loop that shuts down
    closes all open generators in any order, and would log an error for each unfinished stream.
    """

    def __init__(self, session: Session, send: _Send) -> None:
        self._session, self._send = session, send

    async def __aenter__(self) -> aiohttp.ClientResponse:
        session = self._session
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(self._translating_errors())
            response = await stack.enter_async_context(self._send())
            if session.is_closed:  # Its headers arrived just before that.
                raise closed_error()
            session.open_responses.add(response)
            stack.callback(session.open_responses.remove, response)
            if not response.ok:
                raise error_from_response(session.server, response.status, await response.read())
            self._stack = stack.pop_all()
        return response

    async def __aexit__(self, *error: Any) -> None:
        await self._stack.__aexit__(*error)

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            with translate_connection_errors(self._session.server):
                yield
        except (Unavailable, asyncio.CancelledError):
            # Closing cancels a DNS lookup, which aiohttp passes on to a task that nobody cancelled.
            task = asyncio.current_task()
            if self._session.is_closed and task and not task.cancelling():
                raise closed_error() from None
            raise
