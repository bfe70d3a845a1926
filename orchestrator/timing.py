"""Helpers for waiting, retrying and cancelling on the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import random
from collections.abc import Awaitable, Iterable, Iterator
from typing import Any, TypeVar, cast

T = TypeVar("T")


class SmallEvent(asyncio.Event):
    """An event in a quarter of the memory, for those that each running attempt has."""

    def __init__(self) -> None:
        super().__init__()
        self._waiters = []  # type: ignore[assignment]  # In place of a deque.


def backoff(first: float = 0.25, longest: float = 15) -> Iterator[float]:
    """Yield growing delays without end, spread so that many waiters don't return at once."""
    delay = first
    while True:
        yield delay * random.uniform(0.75, 1.25)
        delay = min(delay * 2, longest)


async def wait_for(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for the event, and return whether it was set within the time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def cancel_all(*tasks: asyncio.Task[Any]) -> None:
    """Cancel the tasks, and wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def all_of(steps: Iterable[Awaitable[T]]) -> list[T]:
    """Run steps together. If one fails, the others still end before its error is raised."""
    results = await asyncio.gather(*steps, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return cast("list[T]", results)


class Interrupted(Exception):
    """Raised in place of the rest of an `Interruptible` block."""


class Interruptible:
    """A block that a callback can end at its next await. It may be entered again and again."""

    def __init__(self) -> None:
        self._scope: asyncio.Timeout | None = None

    def interrupt(self) -> None:
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)

    async def __aenter__(self) -> None:
        self._scope = await asyncio.timeout(None).__aenter__()

    async def __aexit__(self, *raised: Any) -> None:
        scope, self._scope = self._scope, None
        assert scope
        try:
            await scope.__aexit__(*raised)
        except TimeoutError:
            raise Interrupted from None
