"""Listens where an `http://` `bundleStore` tells pods to fetch bundles."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import AsyncIterator
from urllib.parse import SplitResult, urlsplit

from orchestrator.api.app import make_bundle_app
from orchestrator.api.listening import bundle_listener, serving_app
from orchestrator.spec import Config
from orchestrator.store import Store


class BundlePorts:
    """Every port that a config has named stays open, since a waiting driver has it in its URL."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stack = contextlib.AsyncExitStack()
        self._listening: list[tuple[str, int]] = []

    async def aclose(self) -> None:
        await self._stack.aclose()

    @contextlib.asynccontextmanager
    async def opening(self, config: Config) -> AsyncIterator[None]:
        """Listen for each `bundleStore`, or raise InvalidInput. Undo that if the block raises."""
        stores = (config.for_cluster(name).bundle_store for name in config.cluster_names)
        listening = list(self._listening)
        async with contextlib.AsyncExitStack() as opened:
            for url in map(urlsplit, filter(None, stores)):
                if url.scheme == "http" and not _serves(listening, url):
                    listener = opened.enter_context(bundle_listener(url))
                    app = make_bundle_app(self._store)
                    await opened.enter_async_context(serving_app(app, listener))
                    listening.append(listener.getsockname()[:2])
            yield
            self._listening = listening
            self._stack.push_async_exit(opened.pop_all())


def _serves(listening: list[tuple[str, int]], url: SplitResult) -> bool:
    return any(
        port == (url.port or 80)
        and (host == url.hostname or ipaddress.ip_address(host).is_unspecified)
        for host, port in listening
    )
