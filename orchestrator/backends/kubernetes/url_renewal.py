"""Keeps the signed URLs in an attempt's Secret alive for as long as its driver waits to start.

A URL dies with the credentials that signed it, which may be within the hour. The Secret is
immutable, so it is deleted and made again, and a kubelet that looks in between tries again. One
task does that for each attempt. Its failures never fail the job.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

import structlog

from orchestrator.clock import Clock
from orchestrator.errors import BerthError
from orchestrator.kube import Kube
from orchestrator.plan import Plan
from orchestrator.timing import cancel_all

RENEW_AT = "berth.dev/renew-at"  # On the Secret, so that any leader knows.
_SHORTEST_PAUSE = timedelta(seconds=15)

log = structlog.get_logger()


class UrlRenewal:
    def __init__(
        self, kube: Kube, clock: Clock, path: str, renew: Callable[[Plan], Awaitable[None]]
    ) -> None:
        self._kube, self._clock, self._path, self._renew = kube, clock, path, renew
        self._task: asyncio.Task[None] | None = None

    def start(self, plan: Plan) -> None:
        self._task = self._task or asyncio.create_task(self._run(plan))

    async def stop(self) -> None:
        if task := self._task:
            self._task = None
            await cancel_all(task)

    async def _run(self, plan: Plan) -> None:
        while True:
            due = now = self._clock.now()
            try:
                if secret := await self._kube.get(self._path):
                    if not (time := secret["metadata"].get("annotations", {}).get(RENEW_AT)):
                        return  # It holds no signed URL.
                    due = datetime.fromisoformat(time)
                if due <= now:  # If it is missing, a server died while it renewed it.
                    await self._renew(plan)
            except BerthError as error:
                log.warning("cannot renew signed URLs", secret=self._path, cause=error.message)
            await self._clock.wait_until(max(due, now + _SHORTEST_PAUSE))
