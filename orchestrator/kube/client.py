"""Calls to the API server, with the timeouts and retries that the library leaves out.

Any number of tasks may share a client. At most 32 calls are in flight, and streams don't count.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import aiohttp
import orjson

from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube.credentials import Credentials
from orchestrator.timing import backoff

Json = dict[str, Any]

_CALLS_AT_ONCE = 32
_TRIES = 3
_CALL_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=5)
_LONGEST_RETRY_AFTER = 60


class KubeError(BerthError):
    """The API server refused a call, and would refuse it again."""

    code = "kubernetes_refused"
    status = 502

    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(message, remedy="Run `berth doctor`.")
        self.http_status = http_status


class KubeUnavailable(Unavailable):
    code = "kubernetes_unavailable"

    def __init__(self, message: str, *, retry_after: float = 0, remedy: str | None = None) -> None:
        super().__init__(message, remedy=remedy or "Check the cluster, and the route to it.")
        self.retry_after = retry_after


class Kube:
    """A client of one API server."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.confirmed_url: str | None = None  # Where a request last succeeded.

    @property
    def url(self) -> str:
        return self._credentials.url

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, kubeconfig: str | None) -> AsyncIterator[Kube]:
        """Load credentials from the file, or $KUBECONFIG, `~/.kube/config` or the pod's account."""
        async with contextlib.aclosing(Credentials(kubeconfig)) as credentials:
            await credentials.connection()
            yield cls(credentials)

    async def call(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        """Make a call, with retries. One whose outcome is unknown is repeated too."""
        data, delays = None if body is None else orjson.dumps(body), backoff()
        for tries_left in reversed(range(_TRIES)):
            try:
                async with self._slots, self._open(method, path, query, data) as response:
                    answer: Json = orjson.loads(await response.read())
                    return answer
            except KubeUnavailable as error:
                await asyncio.sleep(max(error.retry_after, next(delays) if tries_left else 0))
                if not tries_left:
                    raise
        raise AssertionError("unreachable")

    async def create(self, path: str, manifest: Json, check_lease: Callable[[], None]) -> Json:
        """Create an object, with no retry: only the caller can tell whether another try is safe."""
        query, data = {"fieldValidation": "Strict"}, orjson.dumps(manifest)
        try:
            async with self._slots:
                check_lease()  # After any wait for a slot.
                async with self._open("POST", path, query, data) as response:
                    created: Json = orjson.loads(await response.read())
                    return created
        except KubeUnavailable as error:
            await asyncio.sleep(error.retry_after)
            raise

    async def get(self, path: str) -> Json | None:
        return await self._unless_missing("GET", path)

    async def delete(self, path: str, **options: Any) -> Json | None:
        body = {"propagationPolicy": "Background", **options}
        return await self._unless_missing("DELETE", path, body)

    async def pages(self, path: str, **query: str) -> AsyncIterator[Json]:
        """Yield the pages of a list. Raise KubeError 410 if it goes stale between pages."""
        query = {"limit": "500", **query}
        while True:
            yield (page := await self.call("GET", path, None, **query))
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, query: Mapping[str, str], *, silence: float | None
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Yield the body's pieces. A stream that is silent for too long counts as broken."""
        timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=silence)
        async with self._open("GET", path, query, None, timeout) as response:
            yield response.content.iter_any()

    async def _unless_missing(
        self, method: str, path: str, body: Json | None = None
    ) -> Json | None:
        try:
            return await self.call(method, path, body)
        except KubeError as error:
            if error.http_status != 404:
                raise
            return None

    @contextlib.asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        data: bytes | None,
        limits: aiohttp.ClientTimeout = _CALL_TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        connection = await self._credentials.connection()
        try:
            async with connection.session.request(
                method,
                connection.url + path,
                params=query,
                data=data,
                headers={**connection.headers, "Content-Type": "application/json"},
                proxy=connection.proxy,
                server_hostname=connection.server_name,
                timeout=limits,
            ) as response:
                if not response.ok:
                    raise await self._error(response)
                self.confirmed_url = connection.url
                yield response
        except (aiohttp.ClientError, TimeoutError, orjson.JSONDecodeError) as error:
            cause = str(error) or "it does not answer"
            raise KubeUnavailable(f"Cannot reach Kubernetes at {connection.url}: {cause}") from None

    async def _error(self, response: aiohttp.ClientResponse) -> BerthError:
        message = (await response.text(errors="replace")).strip() or str(response.reason)
        with contextlib.suppress(ValueError, LookupError, TypeError):
            message = orjson.loads(message)["message"]
        if response.status == 401:
            await self._credentials.connection(rejected=True)
            remedy = "Renew the credentials in the kubeconfig."
            return KubeUnavailable("Kubernetes rejects Berth's credentials.", remedy=remedy)
        if response.status in (408, 429) or response.status >= 500:
            asked = response.headers.get("Retry-After", "")
            delay = min(int(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0
            summary = f"Kubernetes answered {response.status}: {message[:1000]}"
            return KubeUnavailable(summary, retry_after=delay)
        return KubeError(response.status, message)
