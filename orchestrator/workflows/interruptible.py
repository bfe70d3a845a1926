"""Runs a coroutine for a thread in which signal handlers run.

A workflow engine ends a task from a signal handler, which raises in the main thread or calls the
task there. An event loop may swallow that exception, and the handler may need a lock that the
interrupted code holds. So the loop has a thread of its own, and the caller only waits.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Interrupted(Exception):
    """The work was stopped before it had a result."""


class Interruptible(Generic[T]):
    """Starts the work at once."""

    def __init__(self, work: Callable[[], Awaitable[T]]) -> None:
        async def run() -> T:
            return await work()

        self._loop, self._ended = asyncio.new_event_loop(), threading.Event()
        self._task = self._loop.create_task(run(), context=contextvars.copy_context())
        threading.Thread(target=self._run_loop, name="berth-task", daemon=True).start()

    def result(self) -> T:
        """Wait for the work, and return its result or raise its error."""
        self._ended.wait()
        if self._task.cancelled():
            raise Interrupted
        return self._task.result()

    def interrupt(self, seconds: float) -> None:
        """Cancel the work, and give it some time to clean up. A signal handler may call this."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._ended.wait(seconds)

    def _run_loop(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(asyncio.wait([self._task]))
        finally:
            self._ended.set()
