"""Tells listeners that something was committed. They read what it was from the database."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator

EVENTS = "events"  # Any job has a new event.
QUEUE = "queue"  # A job joined or left the queue.


def job_changed(job_id: str) -> str:
    return f"job:{job_id}"


def log_grew(job_id: str) -> str:
    return f"log:{job_id}"


def cancel_requested(job_id: str) -> str:
    return f"cancel:{job_id}"


class Signals:
    def __init__(self) -> None:
        self._listeners: dict[str, list[Callable[[], None]]] = {}

    def send(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
                listener()

    def send_all(self) -> None:
        self.send(list(self._listeners))

    @contextlib.contextmanager
    def calling(self, listener: Callable[[], None], *topics: str) -> Iterator[None]:
        for topic in topics:
            self._listeners.setdefault(topic, []).append(listener)
        try:
            yield
        finally:
            for topic in topics:
                self._listeners[topic].remove(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    @contextlib.contextmanager
    def listen(self, *topics: str) -> Iterator[asyncio.Event]:
        """Clear the event before each read, and no commit is missed."""
        event = asyncio.Event()
        with self.calling(event.set, *topics):
            yield event
