"""Callbacks that are told when something has changed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator


class Listeners:
    def __init__(self) -> None:
        self._listeners: list[Callable[[], None]] = []

    def __bool__(self) -> bool:
        return bool(self._listeners)

    @contextlib.contextmanager
    def subscribed(self, listener: Callable[[], None]) -> Iterator[None]:
        """Call `listener` at each `notify`, for as long as the block lasts."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def notify(self) -> None:
        for listener in self._listeners:
            listener()
