"""Opens sockets, and serves an application on one."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import ssl
from collections.abc import AsyncIterator
from urllib.parse import SplitResult

from aiohttp import web

from orchestrator.errors import InvalidInput

_BACKLOG = 1024
_EVERY_ADDRESS = "::"


def listen(host: str, port: int) -> socket.socket:
    """Listen at an address. `::` stands for all of this machine's, both IPv4 and IPv6."""
    return _bind(host, port, "Choose another with --port.")


def ui_listener(api: socket.socket, port: int | None) -> socket.socket | None:
    """Listen for Spark UIs at the API's address. With no port given, do so only on loopback."""
    if api.family == socket.AF_UNIX:
        return None
    host = api.getsockname()[0]
    if port is None and not ipaddress.ip_address(host).is_loopback:
        return None
    return _bind(host, port or 0, "Choose another with --ui-port.")


def bundle_listener(address: SplitResult) -> socket.socket:
    """Listen on the port of `bundleStore`, at its address if that is this machine's, or at all."""
    port, fix = address.port or 80, "Change the port in `bundleStore`."
    try:
        return _bind(str(ipaddress.ip_address(address.hostname or "")), port, fix)
    except (ValueError, InvalidInput):
        return _bind(_EVERY_ADDRESS, port, fix)


@contextlib.asynccontextmanager
async def serving_app(
    app: web.Application, listener: socket.socket, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG, ssl_context=tls).start()
        yield
    finally:
        await runner.cleanup()


def _bind(host: str, port: int, fix: str) -> socket.socket:
    try:
        if host == _EVERY_ADDRESS and not socket.has_dualstack_ipv6():
            host = "0.0.0.0"  # The kernel has no IPv6.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server(
            (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=host == _EVERY_ADDRESS
        )
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InvalidInput.of(f"Cannot listen on {host}:{port}: {cause}.", fix) from None
