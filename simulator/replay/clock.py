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
    def __init__(self) -> None:
        self.now = 0.0
        self._timers: list[tuple[float, int, Timer]] = []
        self._numbers = itertools.count()

    def after(self, delay: float, action: Callable[[], None]) -> Timer:
        # Rounded, so that sums of delays that should meet do.
        timer = Timer(round(self.now + delay, 6), action)
        heapq.heappush(self._timers, (timer.at, next(self._numbers), timer))
        return timer

    def advance(self) -> bool:
        """Run what is due at the next moment, in the order it was set, if anything is left.

        What these actions set for the same moment waits for the next call.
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
