"""Shares the process's open files among drivers' logs, each of which needs a connection.

Guarantees:
- No more logs are followed than the limit on open files leaves room for. The others are polled, a
  few at a time, and are followed as soon as a poll finds room.
- The last read of an ended driver's log never waits for the logs of drivers that still run.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog

from orchestrator import open_files
from orchestrator.errors import Unavailable

_POLLS_AT_ONCE = 8
_LAST_READS_AT_ONCE = 16
_LONGEST_WAIT_SECONDS = 2  # Short, since a driver may end while its poll waits.

log = structlog.get_logger()


class LogStreams:
    """Gives each read of a log its turn. One object serves all of a server's drivers."""

    def __init__(self) -> None:
        self.followed = 0
        self._polls = asyncio.Semaphore(_POLLS_AT_ONCE)
        self._last_reads = asyncio.Semaphore(_LAST_READS_AT_ONCE)
        self._has_warned = False

    @contextlib.asynccontextmanager
    async def turn(self, *, is_last: bool) -> AsyncIterator[bool]:
        """Hold the place of one connection, and yield whether the read may follow the log.

        Raise Unavailable if the read must be repeated: it had no turn, or was only a poll.
        """
        if self.followed < (room := open_files.left_for_drivers()):
            self._has_warned &= self.followed > room // 2
            self.followed += 1
            try:
                yield True
            finally:
                self.followed -= 1
            return
        self._warn_once()
        slots = self._last_reads if is_last else self._polls
        try:
            await asyncio.wait_for(slots.acquire(), _LONGEST_WAIT_SECONDS)
        except TimeoutError:
            raise _no_room() from None
        try:
            yield False
        finally:
            slots.release()
        if not is_last:
            raise _no_room()

    def _warn_once(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                f"Berth's limit of {open_files.limit():,} open files lets it follow the logs of "
                f"{self.followed:,} drivers. It polls the others, so their output shows late. "
                f"{open_files.REMEDY}"
            )


def _no_room() -> Unavailable:
    message = f"Berth's own limit of {open_files.limit():,} open files left no room to follow it."
    return Unavailable(message, remedy=open_files.REMEDY)
