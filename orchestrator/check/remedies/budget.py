"""Bounds the work of one search for a remedy.

The bound is a count of placements, so that a search ends alike on every machine. A clock is the
last resort, for placements that cost far more than their size suggests.
"""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator

from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.remedy import Remedy
from orchestrator.check.remedies.ways import Step
from simulator.interruption import allow_interruption, interrupted_by

MAX_PLACEMENTS = 150
EXECUTORS_PER_PLACEMENT = 1000  # One that places more counts as several.
MAX_CPU_SECONDS = 10.0


class OutOfTime(Exception):
    """Interrupts a placement. A search that meets it ends with what it has found."""


class Budget:
    """What one search has spent. It belongs to the thread that made it."""

    def __init__(self) -> None:
        self.placements = 0
        self.is_out_of_time = False
        self._cpu = CpuLimit(MAX_CPU_SECONDS)

    @property
    def is_spent(self) -> bool:
        return self.is_out_of_time or self.placements >= MAX_PLACEMENTS

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        """Leave the block early if the simulator is at work in it when the time runs out."""
        try:
            with interrupted_by(self._require_time):
                yield
        except OutOfTime:
            self.is_out_of_time = True

    def place(self, start: PlacedJob, steps: Iterable[Step]) -> Remedy | None:
        """Return `Remedy.of` the steps, or None if the time runs out first."""
        remedy = None
        with self.timed():
            allow_interruption()
            remedy = Remedy.of(start, steps)
        executors = remedy.result.executors_after_scale_up if remedy else 0
        self.placements += max(1, math.ceil(executors / EXECUTORS_PER_PLACEMENT))
        return remedy

    def _require_time(self) -> None:
        if self._cpu.is_reached():
            raise OutOfTime


class CpuLimit:
    """A limit on this thread's CPU time from now, which a busy machine does not use up."""

    def __init__(self, seconds: float) -> None:
        self._ends_at = time.thread_time() + seconds
        self._not_before = time.monotonic() + seconds

    def is_reached(self) -> bool:
        # Reading CPU time is a system call, and it can't pass faster than the wall clock's.
        if (now := time.monotonic()) < self._not_before:
            return False
        left = self._ends_at - time.thread_time()
        self._not_before = now + left
        return left <= 0
