"""Repeats a call to the server until an outage is over."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from orchestrator.errors import TooMany, Unavailable
from orchestrator.timing import backoff

T = TypeVar("T")
Warn = Callable[[str], object]


async def with_retries(call: Callable[[], Awaitable[T]], seconds: float, warn: Warn) -> T:
    """Return the result of a call that is safe to repeat, or its error once the time is up.

    `warn` is told of the first failure only.
    """
    deadline, delays, has_warned = time.monotonic() + seconds, backoff(longest=5), False
    while True:
        try:
            return await call()
        except (Unavailable, TooMany) as error:
            if time.monotonic() + (delay := next(delays)) > deadline:
                raise
            if not has_warned:
                warn(f"{error.message} Trying again.")
            has_warned = True
        await asyncio.sleep(delay)
