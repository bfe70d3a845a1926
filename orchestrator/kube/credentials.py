"""Loads the credentials for the API server, and keeps them fresh.

One task reloads them at a time, and the others wait for it. Open streams keep their connection.
"""

from __future__ import annotations

import asyncio
import os
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from kubernetes_asyncio import config as kube_config
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.client.rest import RESTClientObject

from orchestrator.errors import InvalidInput, Unavailable

_RELOAD_SECONDS = 60  # Projected tokens rotate hourly, and exec plugins' last some minutes.
_MIN_RELOAD_SECONDS = 1
_FIX = "Give --kubeconfig, or set KUBECONFIG, to a file that works with kubectl."


@dataclass(frozen=True)
class Connection:
    url: str
    session: aiohttp.ClientSession
    headers: dict[str, str]
    proxy: str | None
    server_name: str | None


class Credentials:
    def __init__(self, kubeconfig: str | None) -> None:
        self._kubeconfig = kubeconfig
        self._transports: dict[bytes, RESTClientObject] = {}
        self._loading = asyncio.Lock()
        self._loaded_at = 0.0
        self._connection: Connection | None = None
        self.url = ""  # Of the latest connection.

    async def connection(self, *, rejected: bool = False) -> Connection:
        """Return a connection, reloading the credentials if they are old or were rejected."""
        max_age = _MIN_RELOAD_SECONDS if rejected else _RELOAD_SECONDS
        async with self._loading:
            if self._connection is None or time.monotonic() - self._loaded_at > max_age:
                self._loaded_at = time.monotonic()
                try:
                    self._connection = await self._load()
                    self.url = self._connection.url
                except Exception as error:  # The loader raises whatever the file leads it to.
                    problem = f"Cannot load Kubernetes credentials: {str(error).rstrip('.')}."
                    if self._connection is None:
                        raise InvalidInput.of(problem, _FIX, source=self._kubeconfig) from None
                    if rejected:
                        raise Unavailable(problem, remedy=_FIX) from None
            return self._connection

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    async def _load(self) -> Connection:
        settings = Configuration()
        if files := await asyncio.to_thread(self._find_files):
            await kube_config.load_kube_config(files, None, settings, persist_config=False)
        else:
            kube_config.load_incluster_config(client_configuration=settings)
        settings.trust_env = False  # Or else each request would read the environment, in a thread.
        transport = await self._transport(settings)
        token = await settings.get_api_key_with_prefix("BearerToken")
        headers = {"User-Agent": "berth", **({"Authorization": token} if token else {})}
        url, session = str(settings.host).rstrip("/"), transport.pool_manager
        proxy = settings.proxy or await asyncio.to_thread(_proxy_for, url)
        return Connection(url, session, headers, proxy, settings.tls_server_name)

    def _find_files(self) -> str | None:
        given = self._kubeconfig or os.environ.get("KUBECONFIG")
        files = given or str(Path.home() / ".kube" / "config")
        if any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
            return files
        if not given and "KUBERNETES_SERVICE_HOST" in os.environ:
            return None
        raise FileNotFoundError(f"there is no file {files}")

    async def _transport(self, settings: Configuration) -> RESTClientObject:
        """Return the transport for these certificates. New certificates need a new transport."""
        files = filter(None, (settings.ssl_ca_cert, settings.cert_file))
        identity = await asyncio.to_thread(lambda: b"".join(Path(f).read_bytes() for f in files))
        if identity not in self._transports:
            # No limit here: long streams would otherwise use up the pool and starve the calls.
            self._transports[identity] = RESTClientObject(settings, maxsize=0)
        return self._transports[identity]


def _proxy_for(url: str) -> str | None:
    address = urlsplit(url)
    return None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
