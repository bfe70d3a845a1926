"""Keeps a thread that computes for seconds from slowing every request down.

A thread that wants Python's lock asks its holder for it only after the switch interval, 5 ms by
default. The event loop gives the lock up at each system call, dozens of times for one submission.
A short interval makes each of those waits short. It costs throughput when many threads are busy, so
it is in force only when needed. Pausing spares most of the waits, which also depend on a free core.
"""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

SHORT_SECONDS = 0.0002

_SECONDS_BETWEEN_LOOKS = 0.001
_SLEEP_SECONDS = 0.003
_BUSY_CPU_SECONDS = 0.00005  # Of other threads, from one look to the next.
_PAUSE_PER_WORK = 2
_LONGEST_PAUSE_SECONDS = 0.1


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


class Pauser:
    """Pauses the thread that made it while others are busy, for at most two thirds of its time."""

    def __init__(self) -> None:
        self._resumed_at, self._allowance = time.monotonic(), _LONGEST_PAUSE_SECONDS
        self._others_cpu = _cpu_of_other_threads()

    def pause_if_others_are_busy(self) -> None:
        began = time.monotonic()
        if (worked := began - self._resumed_at) < _SECONDS_BETWEEN_LOOKS:
            return
        allowance = min(self._allowance + worked * _PAUSE_PER_WORK, _LONGEST_PAUSE_SECONDS)
        while self._have_others_run() and time.monotonic() - began < allowance:
            time.sleep(_SLEEP_SECONDS)
        self._resumed_at = time.monotonic()
        self._allowance = allowance - (self._resumed_at - began)

    def _have_others_run(self) -> bool:
        before, self._others_cpu = self._others_cpu, _cpu_of_other_threads()
        return self._others_cpu - before > _BUSY_CPU_SECONDS


def _cpu_of_other_threads() -> float:
    return time.process_time() - time.thread_time()
