"""Opens a namespace's watches for its first job, and closes them once nothing needs them.

All of it runs on the event loop. A namespace's watches stay open while anything holds them, and are
never open twice.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence

from orchestrator.errors import BerthError
from orchestrator.kube import Reflector
from orchestrator.timing import cancel_all

# Spares the next job a fresh list, and catches objects that are created just after a cancel.
IDLE_SECONDS = 30


class NamespaceWatch:
    """The running watches of one namespace."""

    def __init__(self, objects: Sequence[Reflector], events: Reflector) -> None:
        """Start to watch jobs' `objects`, and the `events` about them, which are optional."""
        self._objects, self._events = objects, events
        self.tasks = [asyncio.create_task(each.run()) for each in objects]
        self.tasks.append(asyncio.create_task(self._watch_events()))
        self.holders = 0
        self.idle_timer: asyncio.TimerHandle | None = None

    @property
    def errors(self) -> list[BerthError]:
        """Why what was seen of the namespace may be out of date."""
        return [each.error for each in self._objects if each.error]

    async def settled(self) -> None:
        """Wait until the first list of each kind of object has succeeded or failed."""
        for reflector in self._objects:
            await reflector.settled.wait()

    async def events_settled(self) -> None:
        """Wait until the first list of events has succeeded or failed."""
        await self._events.settled.wait()

    async def _watch_events(self) -> None:
        await self.settled()  # Only a few events about pods that aren't known yet are kept.
        await self._events.run()


class NamespaceWatches:
    """Watches by namespace, so that a Role in each is all that Berth needs."""

    def __init__(
        self, start: Callable[[str], NamespaceWatch], on_close: Callable[[str], None]
    ) -> None:
        self._start, self._on_close = start, on_close
        self._open: dict[str, NamespaceWatch] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def count_failing(self) -> int:
        return sum(len(watch.errors) for watch in self._open.values())

    @contextlib.contextmanager
    def hold(self, namespace: str) -> Iterator[NamespaceWatch]:
        """Keep the namespace's watches open for as long as the block lasts."""
        if namespace not in self._open:
            self._open[namespace] = self._start(namespace)
        watch = self._open[namespace]
        watch.holders += 1
        if watch.idle_timer:
            watch.idle_timer.cancel()
        try:
            yield watch
        finally:
            watch.holders -= 1
            if not watch.holders:
                delay = 0 if watch.errors else IDLE_SECONDS  # A failing watch sees nothing anyway.
                loop = asyncio.get_running_loop()
                watch.idle_timer = loop.call_later(delay, self._close, namespace)

    async def aclose(self) -> None:
        for namespace in list(self._open):
            self._close(namespace)
        await cancel_all(*self._closing)

    def _close(self, namespace: str) -> None:
        watch = self._open.pop(namespace)
        if watch.idle_timer:
            watch.idle_timer.cancel()
        for task in watch.tasks:
            task.cancel()
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        self._on_close(namespace)
