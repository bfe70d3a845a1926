"""Calls to the API server, with timeouts and retries.

Any number of tasks may share a client. At most 32 calls are in flight, not counting streams and
`get_raw`.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import aiohttp
import orjson
from yarl import URL

from orchestrator import open_files
from orchestrator.errors import BerthError, InvalidInput, Unavailable
from orchestrator.kube.contexts import KubeContext, choose_context
from orchestrator.kube.credentials import Credentials, Identity
from orchestrator.kube.logins import Headers
from orchestrator.kube.proxies import choose_proxy
from orchestrator.kube.transport import (
    CONNECTION_ERRORS,
    CheckedBody,
    describe_failure,
    open_session,
    root_cause,
)
from orchestrator.timing import backoff

Json = dict[str, Any]

_CALLS_AT_ONCE = 32
_TRIES = 3
_CALL_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=5)
_LONGEST_RETRY_AFTER = 60
_AS_TABLE = (("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1"),)
# The API server passes these limits of etcd on as a 500, though no retry can succeed.
_TOO_LARGE_FOR_ETCD = re.compile(r"etcdserver: request is too large|send message larger than max")
_MEND_THE_WEBHOOK = "An admin must bring that admission webhook back, or remove its configuration."


class KubeError(BerthError):
    """The API server refused a call, and would refuse it again."""

    code = "kubernetes_refused"
    status = 502

    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(message, remedy="Run `berth doctor`.")
        self.http_status = http_status


class KubeUnavailable(Unavailable):
    code = "kubernetes_unavailable"

    def __init__(
        self,
        message: str,
        *,
        retry_after: float = 0,
        remedy: str = "Check the cluster, and the route to it.",
        code: str | None = None,
    ) -> None:
        super().__init__(message, remedy=remedy, code=code)
        self.retry_after = retry_after


class Kube:
    """A client of one API server."""

    def __init__(self, context: KubeContext, credentials: Credentials, proxy: URL | None) -> None:
        self.context, self.url = context, context.url
        self._credentials, self._proxy = credentials, proxy
        self._open_sessions()
        self._responses: set[aiohttp.ClientResponse] = set()  # Those that are being read.
        self._route = f"{self.url} through the proxy {proxy.origin()}" if proxy else self.url
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.confirmed_url: str | None = None  # Where a request last succeeded.

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(
        cls,
        kubeconfig: str | None,
        context: str | None = None,
        announce: Callable[[KubeContext], None] = lambda _: None,
        *,
        logs_in_later: bool = False,
    ) -> AsyncIterator[Kube]:
        """Log in where kubectl would with these two flags, or raise InvalidInput.

        `announce` is told the cluster first, since logging in may prompt or fail. With
        `logs_in_later` the first request logs in, and a failure is then an outage.
        """
        chosen = await asyncio.to_thread(choose_context, kubeconfig, context, os.environ)
        announce(chosen)
        proxy = choose_proxy(URL(chosen.url), chosen.cluster.proxy_url, os.environ)
        credentials = Credentials(chosen) if logs_in_later else await Credentials.load(chosen)
        async with contextlib.aclosing(credentials):
            kube = cls(chosen, credentials, proxy)
            try:
                yield kube
            finally:
                await asyncio.gather(kube._session.close(), kube._lean_session.close())

    async def drop_connections(self) -> None:
        """Fail the calls and streams that are under way, and connect afresh for later ones.

        A route that comes back may have forgotten its connections, and they would only look idle.
        """
        old = self._session, self._lean_session
        self._open_sessions()
        for response in list(self._responses):
            response.close()  # A session that closes leaves its readers waiting.
        await asyncio.gather(*(session.close() for session in old))

    def _open_sessions(self) -> None:
        self._session = open_session(self._proxy)
        self._lean_session = open_session(self._proxy, is_lean=True)

    async def call(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        """Make a call, with retries. One whose outcome is unknown is repeated too."""
        return await self._call(method, path, query, None if body is None else orjson.dumps(body))

    async def probe(self, seconds: float) -> None:
        """Ask once, ahead of other calls, whether the API server and its storage are ready."""
        try:
            async with asyncio.timeout(seconds), self._open("GET", "/readyz", {}, None) as response:
                await response.read()
        except TimeoutError as error:
            raise self._unreachable(error) from None

    async def exists(self, path: str) -> bool:
        """Ask for an object's row in a table, which holds neither its data nor its annotations."""
        try:
            await self._call("GET", path, {"includeObject": "None"}, None, _AS_TABLE)
        except KubeError as error:
            if error.http_status != 404:
                raise
            return False
        return True

    async def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        data: bytes | None,
        headers: Headers = (),
    ) -> Json:
        delays = backoff()
        for tries_left in reversed(range(_TRIES)):
            try:
                opening = self._open(method, path, query, data, headers=headers)
                async with self._slots, opening as response:
                    answer: Json = orjson.loads(await response.read())
                    return answer
            except KubeUnavailable as error:
                await asyncio.sleep(max(error.retry_after, next(delays) if tries_left else 0))
                if not tries_left:
                    raise
        raise AssertionError("unreachable")

    async def create(self, path: str, manifest: Json, check_lease: Callable[[], None]) -> Json:
        """Create an object, with no retry: only the caller can tell whether another try is safe."""
        query = {"fieldValidation": "Strict"}
        body = CheckedBody(orjson.dumps(manifest), check_lease)
        try:
            async with self._slots, self._open("POST", path, query, body) as response:
                created: Json = orjson.loads(await response.read())
                return created
        except KubeUnavailable as error:
            await asyncio.sleep(error.retry_after)
            raise

    async def get(self, path: str) -> Json | None:
        return await self._unless_missing("GET", path)

    async def patch(self, path: str, changes: Json, *, strategic: bool = False) -> Json:
        kind = "strategic-merge-patch" if strategic else "merge-patch"
        headers = (("Content-Type", f"application/{kind}+json"),)
        return await self._call("PATCH", path, {}, orjson.dumps(changes), headers)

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
        self, path: str, query: Mapping[str, str], *, silence: float | None, is_lean: bool = False
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Yield the body's pieces. A stream that is silent for too long counts as broken.

        Set `is_lean` if there may be thousands like it. It then takes less memory, and more time.
        """
        timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=silence)
        async with self._open("GET", path, query, None, timeout, is_lean=is_lean) as response:
            yield response.content.iter_any()

    @contextlib.asynccontextmanager
    async def get_raw(
        self, target: str, headers: Mapping[str, str], limits: aiohttp.ClientTimeout
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """GET a path and query as they are written, and yield the answer whatever its status.

        It is for what the API server passes on from a pod. So no redirect is followed, nothing is
        decompressed, and a 401 does not count against Berth's credentials.
        """
        identity = await self._identity()
        try:
            async with self._session.get(
                URL(str(URL(self.url)).rstrip("/") + target, encoded=True),
                headers=_with_headers(identity, tuple(headers.items())),
                ssl=identity.tls,
                timeout=limits,
                allow_redirects=False,
                auto_decompress=False,
            ) as response:
                yield response
        except CONNECTION_ERRORS as error:
            raise self._unreachable(error) from None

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
        data: bytes | CheckedBody | None,
        limits: aiohttp.ClientTimeout = _CALL_TIMEOUT,
        headers: Headers = (),
        *,
        is_lean: bool = False,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        identity = await self._identity()
        session = self._lean_session if is_lean else self._session
        try:
            async with session.request(
                method,
                self.url + path,
                params=query,
                data=data,
                headers=_with_headers(identity, headers),
                ssl=identity.tls,
                timeout=limits,
            ) as response:
                if not response.ok:
                    raise await self._error(response, identity)
                self.confirmed_url = self.url
                self._responses.add(response)
                try:
                    yield response
                finally:
                    self._responses.discard(response)
        except (*CONNECTION_ERRORS, orjson.JSONDecodeError) as error:
            if isinstance(error.__cause__, Unavailable):  # A CheckedBody's check raised it.
                raise error.__cause__ from None
            raise self._unreachable(error) from None

    async def _identity(self) -> Identity:
        try:
            return await self._credentials.current()
        except InvalidInput as error:
            message = f"Cannot renew Berth's credentials for Kubernetes. {error.message}"
            raise KubeUnavailable(message, remedy=error.remedy) from None

    def _unreachable(self, error: Exception) -> KubeUnavailable:
        if reason := open_files.exhausted(root_cause(error)):
            return KubeUnavailable(reason.message, remedy=reason.remedy, code=reason.code)
        cause = describe_failure(error)
        return KubeUnavailable(f"Cannot reach Kubernetes at {self._route}: {cause}")

    async def _error(self, response: aiohttp.ClientResponse, identity: Identity) -> BerthError:
        message = (await response.text(errors="replace")).strip() or str(response.reason)
        with contextlib.suppress(ValueError, LookupError, TypeError):
            message = orjson.loads(message)["message"]
        if response.status == 401:
            self._credentials.reject(identity)
            remedy = "Renew the credentials in the kubeconfig."
            return KubeUnavailable("Kubernetes rejects Berth's credentials.", remedy=remedy)
        if response.status == 500 and _TOO_LARGE_FOR_ETCD.search(message):
            return KubeError(413, message)
        if response.status in (408, 429) or response.status >= 500:
            asked = response.headers.get("Retry-After", "")
            delay = min(int(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0
            summary = f"Kubernetes answered {response.status}: {message[:1000]}"
            if "failed calling webhook" in message:
                return KubeUnavailable(summary, retry_after=delay, remedy=_MEND_THE_WEBHOOK)
            return KubeUnavailable(summary, retry_after=delay)
        return KubeError(response.status, message)


def _with_headers(identity: Identity, headers: Headers) -> Headers:
    return (*(each for each in identity.headers if each[0] not in dict(headers)), *headers)
