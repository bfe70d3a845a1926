"""Keeps a thread that computes for seconds from slowing every request down.

A thread that wants Python's lock asks its holder for it only after the switch interval, 5 ms by
default. The event loop gives the lock up at each system call, dozens of times for one submission.
A short interval costs throughput when many threads are busy, so it is in force only when needed.
"""

import contextlib
import sys
import threading
from collections.abc import Iterator

SHORT_SECONDS = 0.0002


class _SwitchInterval:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks, self._usual = 0, sys.getswitchinterval()

    @contextlib.contextmanager
    def shortened(self) -> Iterator[None]:
        """Keep the interval short for as long as any thread is in such a block."""
        with self._lock:
            if not self._blocks:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(min(SHORT_SECONDS, self._usual))
            self._blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._blocks -= 1
                if not self._blocks:
                    sys.setswitchinterval(self._usual)


SWITCH_INTERVAL = _SwitchInterval()  # The interpreter has only one.
