"""Virtual time."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(slots=True)
class Timer:
    at: float
    action: Callable[[], None] | None

    def cancel(self) -> None:
        self.action = None


class Clock:
    """A clock that jumps from one timer to the next."""

    def __init__(self) -> None:
        self.now = 0.0
        self._moments: list[float] = []  # A heap of the keys of `_timers`.
        self._timers: dict[float, list[Timer]] = {}

    def after(self, delay: float, action: Callable[[], None]) -> Timer:
        # Rounded, so that floating-point error does not separate timers that should coincide.
        timer = Timer(round(self.now + delay, 6), action)
        if timer.at in self._timers:
            self._timers[timer.at].append(timer)
        else:
            self._timers[timer.at] = [timer]
            heapq.heappush(self._moments, timer.at)
        return timer

    def advance(self) -> bool:
        """Move to the next moment at which timers are due, and run them in the order they were set.

        Return False if no timer is left. A timer that they set for the same moment runs in the next
        call.
        """
        has_run = False
        while self._moments and not has_run:
            for timer in self._timers.pop(heapq.heappop(self._moments)):
                if timer.action:
                    self.now, has_run = timer.at, True
                    timer.action()
        return has_run
