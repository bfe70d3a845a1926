"""Tests whether the database would take a job now.

One test runs at a time, however many ask, and its answer is cached briefly. No one waits long for
it, whatever holds the database up.
"""

from __future__ import annotations

import asyncio
import math
import time

from orchestrator.errors import Unavailable
from orchestrator.store.database import Database
from orchestrator.store.schema import counters
from orchestrator.timing import cancel_all

ANSWER_SECONDS = 3
_CACHE_SECONDS = 0.5
# It takes the lock that a submission takes, and is on disk when it commits.
_WRITE = counters.update().values(probes=counters.c.probes + 1)


class Readiness:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._test: asyncio.Task[Unavailable | None] | None = None
        self._began = -math.inf

    async def require(self) -> None:
        """Raise Unavailable, with the cause, unless the database takes writes and has room."""
        is_old = time.monotonic() > self._began + _CACHE_SECONDS
        if self._test is None or (self._test.done() and is_old):
            self._test, self._began = asyncio.create_task(self._find_fault()), time.monotonic()
        test = self._test
        await asyncio.wait([test], timeout=ANSWER_SECONDS)
        if not test.done():
            message = f"The database has not taken a write within {ANSWER_SECONDS} s."
            raise Unavailable(message, remedy="Check its load, its locks and the network.")
        if fault := test.result():
            raise Unavailable(fault.message, remedy=fault.remedy, code=fault.code)

    async def aclose(self) -> None:
        if self._test:
            await cancel_all(self._test)

    async def _find_fault(self) -> Unavailable | None:
        try:
            await self._database.test_room()
            await self._database.write(_WRITE)
        except Unavailable as fault:
            return fault
        return None
