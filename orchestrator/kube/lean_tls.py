"""TLS for connections that stay open in their thousands, as those of drivers' logs do.

The event loop's own TLS gives each connection a buffer of 256 KiB, and a second that grows to the
largest read and never shrinks. Here the loop reads into the one buffer that its plain connections
share, and OpenSSL is given a little at a time. The handshake, and so all that is verified, is
OpenSSL's, with the request's own context.
"""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from typing import Any, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler

_BYTES_A_STEP = 1024
_LONGEST_RECORD = 16 * 1024


class LeanTlsConnector(aiohttp.TCPConnector):
    """Connects with this TLS and no proxy, through the method that `aiohttp_socks` overrides."""

    async def _wrap_create_connection(
        self,
        *args: Any,
        req: aiohttp.ClientRequest,
        timeout: aiohttp.ClientTimeout,  # noqa: ASYNC109
        **options: Any,
    ) -> tuple[asyncio.Transport, ResponseHandler]:
        if not options.get("ssl"):
            return await super()._wrap_create_connection(*args, req=req, timeout=timeout, **options)
        handler = args[0]()
        tls = _Tls(handler, options.pop("ssl"), options.pop("server_hostname"))
        async with asyncio.timeout(timeout.sock_connect):
            await super()._wrap_create_connection(lambda: tls, req=req, timeout=timeout, **options)
            try:
                await tls.wait_for_handshake()
            except OSError as error:
                raise aiohttp.ClientConnectorError(req.connection_key, error) from error
        return tls, handler


class _Tls(asyncio.Transport, asyncio.Protocol):
    """The protocol of a plain connection, and the transport of the protocol above it."""

    _plain: asyncio.Transport

    def __init__(self, above: asyncio.Protocol, context: ssl.SSLContext, hostname: str) -> None:
        super().__init__()
        self._above = above
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._ssl = context.wrap_bio(self._incoming, self._outgoing, server_hostname=hostname)
        self._is_connected = False
        self._handshake_ended = asyncio.get_running_loop().create_future()
        self._error: Exception | None = None

    async def wait_for_handshake(self) -> None:
        """Return once the protocol above is connected, or raise OSError."""
        try:
            await asyncio.shield(self._handshake_ended)
        except asyncio.CancelledError:
            self.abort()
            raise
        if not self._is_connected:
            raise self._error or ConnectionResetError("it closed the connection")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._plain = cast("asyncio.Transport", transport)
        self._continue_handshake()
        self._flush()

    def data_received(self, data: bytes) -> None:
        pieces: list[bytes] = []
        try:
            is_open = self._decrypt(data, pieces)
        except ssl.SSLError as error:
            self._error, is_open = error, False
        self._flush()
        if pieces:
            self._release_write_buffer()
            self._above.data_received(b"".join(pieces))
        if not is_open:
            self._plain.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._error = self._error or exc
        if self._is_connected:
            self._above.connection_lost(self._error)
        else:
            self._handshake_ended.set_result(None)

    def pause_writing(self) -> None:
        self._above.pause_writing()

    def resume_writing(self) -> None:
        self._above.resume_writing()

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._ssl.write(data)
        self._flush()

    def pause_reading(self) -> None:
        self._plain.pause_reading()

    def resume_reading(self) -> None:
        self._plain.resume_reading()

    def is_closing(self) -> bool:
        return self._plain.is_closing()

    def close(self) -> None:
        with contextlib.suppress(ssl.SSLError):  # It sends close_notify, and awaits no answer.
            self._ssl.unwrap()
        self._flush()
        self._plain.close()

    def abort(self) -> None:
        self._plain.abort()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._plain.get_extra_info(name, default)

    def _decrypt(self, data: bytes, pieces: list[bytes]) -> bool:
        """Add what the bytes complete to `pieces`. Return False once the peer has closed TLS."""
        for start in range(0, len(data), _BYTES_A_STEP):
            self._incoming.write(data[start : start + _BYTES_A_STEP])
            if not self._is_connected:
                self._continue_handshake()
            with contextlib.suppress(ssl.SSLWantReadError):
                while self._is_connected and self._incoming.pending:
                    if not (piece := self._ssl.read(_LONGEST_RECORD)):
                        return False
                    pieces.append(piece)
        return True

    def _continue_handshake(self) -> None:
        with contextlib.suppress(ssl.SSLWantReadError):
            self._ssl.do_handshake()
            self._is_connected = True
            self._above.connection_made(self)
            self._handshake_ended.set_result(None)

    def _release_write_buffer(self) -> None:
        """OpenSSL takes 16 KiB for writing when a session ticket comes, until the next write."""
        with contextlib.suppress(ssl.SSLError):
            self._ssl.write(b"")  # This sends nothing.

    def _flush(self) -> None:
        if self._outgoing.pending and not self._plain.is_closing():
            self._plain.write(self._outgoing.read())
