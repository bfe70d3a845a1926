"""Bounds the work, and the events, that go into keeping reasons up to date.

A busy cluster changes all the time, and each change may alter the figures in every waiting job's
reason. A few jobs are brought up to date at once, and a backlog at a steady rate.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Iterator

SETTLE_SECONDS = 1.0  # From a change until a reason is looked at again, as more tend to follow.
_REST_PER_WORK = 4
_REWRITES_AT_ONCE = 50
_SECONDS_PER_REWRITE = 1.0


class Pacer:
    """Belongs to one event loop. Tasks that share one take its `turns` lock around each refresh."""

    def __init__(self) -> None:
        self.turns = asyncio.Lock()
        self._rested_at = self._rewrites_paid_at = 0.0

    @property
    def ready_at(self) -> float:
        """The monotonic time before which no refresh should begin."""
        allowance = _REWRITES_AT_ONCE * _SECONDS_PER_REWRITE
        return max(self._rested_at, self._rewrites_paid_at - allowance)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Time a refresh, so that a longer rest follows it."""
        began = time.monotonic()
        try:
            yield
        finally:
            ended = time.monotonic()
            self._rested_at = ended + (ended - began) * _REST_PER_WORK

    def count_rewrite(self) -> None:
        """Note that a refresh has changed a job's reason, which makes an event."""
        since = max(self._rewrites_paid_at, time.monotonic())
        self._rewrites_paid_at = since + _SECONDS_PER_REWRITE
