"""The time of day, which is passed to whatever stores a time or waits for a deadline."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime

from orchestrator.timing import wait_for


class Clock:
    """The system's clock. Backoffs and the lease measure intervals, and don't depend on it."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def wait_until(self, moment: datetime | None, wake: asyncio.Event | None = None) -> None:
        """Return at `moment`, or as soon as `wake` is set. With no moment, only `wake` ends it."""
        seconds = None if moment is None else (moment - self.now()).total_seconds()
        await wait_for(wake or asyncio.Event(), seconds)


SYSTEM_CLOCK = Clock()
