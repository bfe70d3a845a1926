"""Waiting, for code that runs on the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable, Iterator
from typing import Any, TypeVar, cast

T = TypeVar("T")


def backoff(first: float = 0.25, longest: float = 15) -> Iterator[float]:
    """Yield growing delays without end, spread so that many waiters don't return at once."""
    delay = first
    while True:
        yield delay * random.uniform(0.75, 1.25)
        delay = min(delay * 2, longest)


async def wait_for(event: asyncio.Event, seconds: float | None) -> bool:
    """Return whether the event was set within the time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def cancel_all(*tasks: asyncio.Task[Any]) -> None:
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


class SharedAnswers:
    """Lets all who ask one question within a short time share the answer, or the wait for it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._answers: dict[Hashable, tuple[float, asyncio.Task[Any]]] = {}  # The oldest first.

    async def get(self, question: Hashable, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        moment, answers = time.monotonic(), self._answers
        while answers and answers[oldest := next(iter(answers))][0] <= moment:
            del answers[oldest]
        if question not in answers:
            answers[question] = moment + self._seconds, shared_task(ask())
        answer: T = await asyncio.shield(answers[question][1])
        return answer

    def forget(self) -> None:
        self._answers.clear()


def shared_task(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Those who wait for it may all leave, and then no one need hear that it failed."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task
