"""Decides when a stream, or a wait that polls, reconnects, and when it gives up."""

from __future__ import annotations

import asyncio

from orchestrator.errors import Unavailable
from orchestrator.timing import backoff

_MAX_OUTAGE_SECONDS = 120  # Long enough for a server to restart.


class ReconnectPolicy:
    """Wraps each attempt to read a stream. After an outage, it waits and suppresses the error.

    The error is raised if the stream has never connected, or once the outage has lasted too long.
    """

    def __init__(self) -> None:
        self._delays = backoff(longest=3)
        self._seconds_left = 0.0

    def mark_connected(self) -> None:
        self._delays, self._seconds_left = backoff(longest=3), _MAX_OUTAGE_SECONDS

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Unavailable) or self._seconds_left <= 0:
            return False
        self._seconds_left -= (delay := next(self._delays))
        await asyncio.sleep(delay)
        return True
