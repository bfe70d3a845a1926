"""Joins the pieces of a driver's output into batches, so that the store is not written for each.

Guarantees:
- Output is read as it comes, so a stream that breaks takes nothing with it that had arrived.
- A batch is due once it is full, someone waits for it, the log ends, or its turn comes. All of a
  leader's attempts share the turns, and none waits over `LONGEST_WAIT`.
- Reading stops while a full batch waits.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import dataclass
from datetime import datetime

from orchestrator.clock import Clock
from orchestrator.timing import SmallEvent, cancel_all

FULL_BYTES = 64 * 1024
LONGEST_WAIT = 5
_TURNS_A_SECOND = 1000
_COMMITS_A_SECOND = 10  # Batches that are due together share one.


class BatchRate:
    """Gives each batch its turn. One object serves all of a leader's attempts."""

    def __init__(self) -> None:
        self._next_at = 0.0

    def seconds_to_wait(self) -> float:
        """Take the next turn."""
        now = time.monotonic()
        self._next_at = min(max(self._next_at + 1 / _TURNS_A_SECOND, now), now + LONGEST_WAIT)
        due = math.ceil(self._next_at * _COMMITS_A_SECOND) / _COMMITS_A_SECOND
        return due - now


@dataclass(slots=True)
class Batch:
    data: bytearray
    cursor: str  # The one that follows it.
    begun_at: datetime  # When its first piece was read.
    turn: asyncio.TimerHandle


class LogBatches:
    """One reading of a log."""

    def __init__(self, rate: BatchRate, clock: Clock, is_awaited: Callable[[], bool]) -> None:
        self._rate, self._clock, self._is_awaited = rate, clock, is_awaited
        self._batch: Batch | None = None
        self._is_due, self._was_taken = SmallEvent(), SmallEvent()

    async def of(self, pieces: AsyncIterator[tuple[bytes, str]]) -> AsyncGenerator[Batch, None]:
        """Yield all that `pieces` yields, and only then raise its error. Close it after use."""
        reader = asyncio.create_task(self._read(pieces))
        reader.add_done_callback(lambda _: self._is_due.set())
        try:
            while self._batch or not reader.done():
                await self._is_due.wait()
                if not reader.done():
                    self._is_due.clear()
                if self._batch:
                    yield self._take(self._batch)
            reader.result()
        finally:
            await cancel_all(reader)

    def _take(self, batch: Batch) -> Batch:
        batch.turn.cancel()
        self._batch = None
        self._was_taken.set()
        return batch

    async def _read(self, pieces: AsyncIterator[tuple[bytes, str]]) -> None:
        loop = asyncio.get_running_loop()
        async for data, cursor in pieces:
            if (batch := self._batch) is None:
                turn = loop.call_later(self._rate.seconds_to_wait(), self._is_due.set)
                batch = self._batch = Batch(bytearray(), cursor, self._clock.now(), turn)
            batch.data += data
            batch.cursor = cursor
            if len(batch.data) >= FULL_BYTES:
                self._is_due.set()
                self._was_taken.clear()
                await self._was_taken.wait()
            elif self._is_awaited():
                self._is_due.set()
