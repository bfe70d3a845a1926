"""Turns the signals that ask a process to stop, or to reload, into what a task can wait for."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def stop_signal(*, on_hangup: bool = True) -> Iterator[asyncio.Future[int]]:
    """Yield a future that gets the number of the first SIGINT, SIGTERM or, by default, SIGHUP.

    A second signal ends the process at once, with no clean-up.
    """
    loop = asyncio.get_running_loop()
    received: asyncio.Future[int] = loop.create_future()

    def on_signal(number: int) -> None:
        if received.done():
            os._exit(128 + number)
        received.set_result(number)

    # `nohup` sets SIGHUP to be ignored, and it must stay so.
    handles_hangup = on_hangup and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN
    numbers = (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if handles_hangup else []))
    for number in numbers:
        loop.add_signal_handler(number, on_signal, number)
    try:
        yield received
    finally:
        for number in numbers:
            loop.remove_signal_handler(number)


@contextlib.contextmanager
def reload_signal() -> Iterator[asyncio.Event]:
    """Yield an event that each SIGHUP sets, even under `nohup`. Afterwards SIGHUP is ignored."""
    loop, received = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, received.set)
    try:
        yield received
    finally:
        loop.remove_signal_handler(signal.SIGHUP)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
