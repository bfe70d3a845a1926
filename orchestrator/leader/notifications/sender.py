"""Posts messages to one receiver. No error's own text leaves here, as it may quote the URL."""

from __future__ import annotations

import asyncio
import contextlib
import os
import urllib.request

import aiohttp
from yarl import URL

from orchestrator.clock import Clock
from orchestrator.notifications.answers import Failure, failure_of
from orchestrator.notifications.messages import Message

TIMEOUT_SECONDS = 10
_BODY_BYTES, _BODY_SECONDS = 1024, 0.25
_CHECK_ADDRESS = "Check the receiver's URL, and that Berth's machine can reach it."


class Sender:
    """Posts to one URL, on connections of its own, so that no receiver waits for another's."""

    def __init__(self, url: str, clock: Clock) -> None:
        self._url, self._clock = url, clock
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": "berth", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def send(self, message: Message) -> Failure | None:
        """Post the message once. Return None if the receiver has it."""
        try:
            url = URL(self._url, encoded=True)  # A signed URL must arrive as it was written.
            async with self._session.post(
                url,
                data=message.body,
                headers=message.headers,
                allow_redirects=False,
                proxy=_proxy_for(url),
            ) as response:
                retry_after = response.headers.get("Retry-After", "")
                body = await _start_of_body(response)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _failure_of_error(error)
        return failure_of(response.status, retry_after, body, self._clock.now())


def _proxy_for(url: URL) -> str | None:
    """Follow HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would also send ~/.netrc's logins."""
    proxy = urllib.request.getproxies().get("https") if url.scheme == "https" else None
    if not proxy or urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _start_of_body(response: aiohttp.ClientResponse) -> bytes:
    """Read a little, briefly. The status has already said whether the message arrived."""
    with contextlib.suppress(aiohttp.ClientError, OSError):
        async with asyncio.timeout(_BODY_SECONDS):
            return await response.content.read(_BODY_BYTES)
    return b""


def _failure_of_error(error: Exception) -> Failure:
    if isinstance(error, TimeoutError):
        remedy = "Have it answer before it acts on the message."
        return Failure("timeout", f"It did not answer within {TIMEOUT_SECONDS} s.", remedy)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        remedy = "For a private authority, set SSL_CERT_FILE for Berth."
        return Failure("tls", "Its certificate is not trusted, or is for another name.", remedy)
    if isinstance(error, aiohttp.ClientSSLError):
        return Failure("tls", "The TLS handshake failed.", "Check that it serves HTTPS.")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return Failure("connection", "Its host's name does not resolve.", _CHECK_ADDRESS)
    if isinstance(error, aiohttp.ClientHttpProxyError | aiohttp.ClientProxyConnectionError):
        return Failure("connection", "The proxy gave no connection.", "Check HTTPS_PROXY.")
    number = error.errno if isinstance(error, OSError) else None
    cause = os.strerror(number) if number else type(error).__name__
    return Failure("connection", f"The connection failed: {cause}.", _CHECK_ADDRESS)
