"""A cache of the results of coroutines.

It belongs to one event loop. Callers that ask for the same key at once share one computation, which
goes on even if they are all cancelled. A failure reaches those who waited for it, and is not kept.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_ENTRIES = 1024


@dataclass(frozen=True)
class _Entry:
    task: asyncio.Task[Any]
    expires_at: float


class SingleFlightCache:
    """Keeps each result for `seconds` from when it was asked for, or until `clear`."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._entries: dict[Hashable, _Entry] = {}  # The oldest first.

    async def get(self, key: Hashable, compute: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self._evict()
        if key not in self._entries:
            task = asyncio.create_task(compute())
            self._entries[key] = _Entry(task, time.monotonic() + self._seconds)
            task.add_done_callback(lambda _: self._drop_if_failed(key, task))
        result: T = await asyncio.shield(self._entries[key].task)
        return result

    def clear(self) -> None:
        self._entries.clear()

    def _evict(self) -> None:
        while self._entries:
            key, oldest = next(iter(self._entries.items()))
            if len(self._entries) <= _MOST_ENTRIES and oldest.expires_at > time.monotonic():
                return
            del self._entries[key]

    def _drop_if_failed(self, key: Hashable, task: asyncio.Task[Any]) -> None:
        has_failed = task.cancelled() or task.exception() is not None
        if has_failed and key in self._entries and self._entries[key].task is task:
            del self._entries[key]
