"""Listens where an `http://` `bundleStore` tells pods to fetch bundles."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import AsyncIterator
from urllib.parse import SplitResult, urlsplit

from orchestrator.api.app import make_bundle_app
from orchestrator.api.listening import bundle_listener, serving_app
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
    async def opening(self, bundle_store: str | None) -> AsyncIterator[None]:
        """Listen for this `bundleStore`, or raise InvalidInput. Undo that if the block raises."""
        url = urlsplit(bundle_store or "")
        if url.scheme != "http" or self._serves(url):
            yield
            return
        async with contextlib.AsyncExitStack() as opened:
            listener = opened.enter_context(bundle_listener(url))
            await opened.enter_async_context(serving_app(make_bundle_app(self._store), listener))
            yield
            self._listening.append(listener.getsockname()[:2])
            self._stack.push_async_exit(opened.pop_all())

    def _serves(self, url: SplitResult) -> bool:
        return any(
            port == (url.port or 80)
            and (host == url.hostname or ipaddress.ip_address(host).is_unspecified)
            for host, port in self._listening
        )
