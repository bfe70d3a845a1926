"""Tells listeners that something was committed. They read what it was from the database.

Listeners are called on the event loop, after the commit. A signal may be sent with no change behind
it, but no change goes without one.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator

from orchestrator.listeners import Listeners

EVENTS = "events"  # Any job has a new event.
QUEUE = "queue"  # A job joined or left the queue, or its turn changed.
STEERED = "steered"  # A queue or a cluster was closed or resumed, or a job waits to replace others.
LEFTOVERS = "leftovers"  # An attempt was left on a lost cluster.
SCHEDULES = "schedules"  # A schedule was applied, paused or resumed.
TURNS = "turns"  # A schedule's job has ended, or has begun to wait for its turn.
RESTORED = "restored"  # This server has learnt of a restore.


def job_changed(job_id: str) -> str:
    return f"job:{job_id}"


def log_grew(job_id: str) -> str:
    return f"log:{job_id}"


def cancel_requested(job_id: str) -> str:
    return f"cancel:{job_id}"


class Signals:
    def __init__(self) -> None:
        self._listeners: dict[str, Listeners] = {}

    def send(self, topics: Iterable[str]) -> None:
        for topic in topics:
            if topic in self._listeners:
                self._listeners[topic].notify()

    def has_listeners(self, topic: str) -> bool:
        return topic in self._listeners

    def send_all(self) -> None:
        self.send(list(self._listeners))

    @contextlib.contextmanager
    def subscribed(self, listener: Callable[[], None], *topics: str) -> Iterator[None]:
        """Call `listener` at each signal on the topics, for as long as the block lasts."""
        try:
            with contextlib.ExitStack() as stack:
                for topic in topics:
                    listeners = self._listeners.setdefault(topic, Listeners())
                    stack.enter_context(listeners.subscribed(listener))
                yield
        finally:
            for topic in topics:
                if not self._listeners[topic]:
                    del self._listeners[topic]

    @contextlib.contextmanager
    def listen(self, *topics: str) -> Iterator[asyncio.Event]:
        """Yield an event that each signal sets. Clear it before each read to miss no commit."""
        event = asyncio.Event()
        with self.subscribed(event.set, *topics):
            yield event
