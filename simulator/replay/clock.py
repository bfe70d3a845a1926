"""Virtual time."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Timer:
    at: float
    action: Callable[[], None] | None

    def cancel(self) -> None:
        self.action = None


class Clock:
    """A clock that jumps from one timer to the next."""

    def __init__(self) -> None:
        self.now = 0.0
        self._timers: list[tuple[float, int, Timer]] = []
        self._numbers = itertools.count()

    def after(self, delay: float, action: Callable[[], None]) -> Timer:
        # Rounded, so that floating-point error does not separate timers that should coincide.
        timer = Timer(round(self.now + delay, 6), action)
        heapq.heappush(self._timers, (timer.at, next(self._numbers), timer))
        return timer

    def advance(self) -> bool:
        """Move to the next moment at which timers are due, and run them in the order they were set.

        Return False if no timer is left. A timer that they set for the same moment runs in the next
        call.
        """
        while self._timers and self._timers[0][-1].action is None:
            heapq.heappop(self._timers)
        if not self._timers:
            return False
        self.now, due = self._timers[0][0], []
        while self._timers and self._timers[0][0] == self.now:
            due.append(heapq.heappop(self._timers)[-1])
        for timer in due:
            if timer.action:
                timer.action()
        return True
