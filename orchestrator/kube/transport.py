"""TLS, and the HTTP session that reaches an API server directly or through a proxy."""

from __future__ import annotations

import functools
import socket
import ssl
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import aiohttp_socks
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from orchestrator.errors import InvalidInput
from orchestrator.kube.lean_tls import LeanTlsConnector

# What a request raises when the server can't be reached. Through SOCKS, a TLS error is an OSError.
CONNECTION_ERRORS = (
    aiohttp.ClientError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
    OSError,
)

_READ_BUFFER_BYTES = 256 * 1024  # Reading pauses at twice this, until a stream is caught up with.
_SOCKS_PORT = 1080


@dataclass(frozen=True)
class TlsSettings:
    """Certificates and keys are PEM. With no authority, the system's are trusted."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    server_name: str | None = None
    is_insecure: bool = False


class _NamedContext(ssl.SSLContext):
    """Carries `tls-server-name` itself, since the SOCKS connector drops a request's own."""

    server_name: str | None = None

    def wrap_bio(self, *args: Any, server_hostname: Any = None, **options: Any) -> ssl.SSLObject:
        options["server_hostname"] = self.server_name or server_hostname
        return super().wrap_bio(*args, **options)


def tls_context(settings: TlsSettings) -> ssl.SSLContext:
    """Build a context that trusts what Go trusts, or raise InvalidInput. It reads files."""
    # From Python 3.13, `create_default_context` rejects a CA that has no key identifiers.
    context = _NamedContext(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = settings.server_name
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The authority need not be a root.
    if settings.is_insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif settings.authority is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=settings.authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            problem = "The certificate authority is not a PEM certificate."
            raise InvalidInput.of(problem, "Get the kubeconfig from the cluster again.") from None
    if settings.certificate and settings.key:
        _load_client_certificate(context, settings.certificate + b"\n" + settings.key)
    return context


def _load_client_certificate(context: ssl.SSLContext, pem: bytes) -> None:
    try:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` takes keys only from files.
            file.write(pem)
            context.load_cert_chain(file.name, password="")  # With none, OpenSSL would prompt.
    except ssl.SSLError:
        problem = "The client certificate and its key can't be loaded."
        raise InvalidInput.of(problem, "Give a matching pair, as unencrypted PEM.") from None
    except OSError as error:
        problem = f"The client certificate needs a temporary file: {error.strerror}."
        raise InvalidInput.of(problem, "Set TMPDIR to a folder that Berth can write.") from None


def open_session(proxy: URL | None, *, is_lean: bool = False) -> aiohttp.ClientSession:
    """Return a session whose requests bring their own TLS context, so that it outlasts each.

    With `is_lean`, and no proxy, an open connection takes little memory.
    """
    # A pod could set a cookie through `pods/proxy`, which every later request would then carry.
    session = functools.partial(
        aiohttp.ClientSession, cookie_jar=aiohttp.DummyCookieJar(), read_bufsize=_READ_BUFFER_BYTES
    )
    # No limit on connections: long streams would use up the pool and starve the calls.
    if proxy and proxy.scheme.startswith("socks"):
        connector = aiohttp_socks.ProxyConnector(
            proxy.host or "",
            proxy.port or _SOCKS_PORT,
            username=proxy.user,
            password=proxy.password,
            rdns=True,
            limit=0,
        )
        return session(connector=connector)
    connecting = LeanTlsConnector if is_lean and not proxy else aiohttp.TCPConnector
    return session(connector=connecting(limit=0), proxy=proxy)


class CheckedBody(aiohttp.BytesPayload):
    """A request's body that calls `check` as it is written, after every wait for a connection.

    If `check` raises, nothing is sent, and its error is the cause of the request's.
    """

    def __init__(self, data: bytes, check: Callable[[], None]) -> None:
        super().__init__(data)
        self._check = check

    async def write_with_length(
        self, writer: AbstractStreamWriter, content_length: int | None
    ) -> None:
        self._check()
        await super().write_with_length(writer, content_length)


def describe_failure(error: BaseException) -> str:
    """Say why a request failed, without the proxy's password or aiohttp's internals."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status} {error.message}"
    if isinstance(error, aiohttp.ClientConnectorError):
        error = error.__cause__ or error
    return str(error) or "it does not answer"


def root_cause(error: BaseException) -> BaseException:
    """Return the system's own error behind a failed request."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, socket.gaierror):
        # A resolver that can open no file reports that the name is unknown.
        try:
            socket.socket().close()
        except OSError as no_socket:
            return no_socket
    return error
