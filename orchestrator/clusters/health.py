"""Tells whether a cluster answers, so that nothing waits for one that does not.

A watch can take a minute to notice a route that has gone silent, and there may be no watch at all.
So each of a config's `clusters` that has an API server is probed. All of it runs on the event loop.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import structlog

from orchestrator.errors import BerthError, Unavailable
from orchestrator.listeners import Listeners
from orchestrator.timing import Interrupted, Interruptible, cancel_all, wait_for

if TYPE_CHECKING:
    from orchestrator.kube import Kube

PROBE_SECONDS = 2
ANSWER_SECONDS = 4
# For this long after a cluster is opened, questions wait for its first answer. Or else the one
# that is quickest to answer would get all the jobs that were waiting.
OPENING_SECONDS = 3

log = structlog.get_logger()


class Health:
    """That of a cluster which is not probed, and so is taken to answer."""

    def __init__(self) -> None:
        self.outage: Unavailable | None = None
        self.is_retired = False
        self.changes = Listeners()

    @property
    def is_known(self) -> bool:
        """Whether its first probe has ended. Until then, having no `outage` means nothing."""
        return True

    def retire(self) -> None:
        """Announce that the config no longer has this connection, which is about to close."""
        self.is_retired = True
        self.changes.notify()

    async def settle(self) -> None:
        """Wait, briefly, for the first answer."""

    async def confirm(self) -> None:
        """Raise the outage, unless the cluster answers after this was called."""

    @contextlib.asynccontextmanager
    async def while_answering(self) -> AsyncIterator[None]:
        """Run the block, and raise the outage as soon as there is one."""
        block, outage = Interruptible(), self.outage

        def on_change() -> None:
            nonlocal outage
            if outage := outage or self.outage:
                block.interrupt()

        if not outage:
            with contextlib.suppress(Interrupted), self.changes.subscribed(on_change):
                async with block:
                    yield
                return
        assert outage
        raise Unavailable.from_reason(outage.reason)


class ProbedHealth(Health):
    def __init__(self, name: str, kube: Kube) -> None:
        super().__init__()
        self._name, self._kube, self._opened_at = name, kube, time.monotonic()
        self._has_result, self._is_asked = asyncio.Event(), asyncio.Event()
        self._next_result = asyncio.Event()  # Set by a probe that has yet to begin.
        self._task = asyncio.create_task(self._keep_probing())

    @property
    def is_known(self) -> bool:
        return self._has_result.is_set()

    async def aclose(self) -> None:
        await cancel_all(self._task)
        self._next_result.set()  # No probe will, and `confirm` must not wait for ever.

    async def settle(self) -> None:
        if (left := self._opened_at + OPENING_SECONDS - time.monotonic()) > 0:
            await wait_for(self._has_result, left)

    async def confirm(self) -> None:
        self._is_asked.set()
        await self._next_result.wait()
        async with self.while_answering():
            return

    async def _keep_probing(self) -> None:
        while True:
            self._is_asked.clear()
            was_out = bool(self.outage)
            result, self._next_result = self._next_result, asyncio.Event()
            try:
                # One failure may be of one idle connection, or of one API server out of several.
                self._record(await self._probe() and await self._probe())
            finally:
                result.set()
            if self.outage and not was_out:
                await self._kube.drop_connections()
            await wait_for(self._is_asked, PROBE_SECONDS)

    async def _probe(self) -> Unavailable | None:
        try:
            await self._kube.probe(ANSWER_SECONDS)
        except Unavailable as outage:
            return outage.with_traceback(None)
        except BerthError:  # A refusal is an answer.
            pass
        except Exception:  # Nothing else would ever probe again.
            log.exception("cannot probe a cluster", cluster=self._name)
        return None

    def _record(self, outage: Unavailable | None) -> None:
        if self.is_known and bool(outage) == bool(self.outage):
            return  # The first cause stays, so that reasons do.
        was_out, self.outage = self.outage, outage
        self._has_result.set()
        if outage:
            log.error("a cluster does not answer", cluster=self._name, cause=outage.message)
        elif was_out:
            log.info("a cluster answers again", cluster=self._name)
        self.changes.notify()
