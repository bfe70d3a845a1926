"""The time, for tests."""

import asyncio
from datetime import timedelta

from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.timing import cancel_all

now = SYSTEM_CLOCK.now


class SkippingClock(Clock):
    """Runs as the system's clock does, and can also jump ahead."""

    def __init__(self, **ahead):
        self._ahead, self._skipped = timedelta(**ahead), asyncio.Event()

    def now(self):
        return super().now() + self._ahead

    def skip(self, **interval):
        self._ahead += timedelta(**interval)
        self._skipped.set()
        self._skipped = asyncio.Event()

    async def wait_until(self, moment, wake=None):
        while not ((wake and wake.is_set()) or (moment and moment <= self.now())):
            waits = super().wait_until(moment, wake), self._skipped.wait()
            tasks = [asyncio.create_task(each) for each in waits]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                await cancel_all(*tasks)
