"""Works out the memory that a role needs from what it used.

A heap's peak holds garbage, and drifts up to whatever the heap is. So a low peak proves that little
is needed, and a high one proves nothing. Then the memory that Spark itself held gives the least,
and since Spark cannot see the job's own objects, the heap is no more than halved at a time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.sizing.history import History
from orchestrator.sizing.samples import highest
from orchestrator.sizing.sizes import rounded_up, with_memory
from orchestrator.usage import Floor, PodSize, Role, RoleUsage, Used

LEAST_RUNS = 2
_MARGIN = 1.25
_LEAST_SAVING = 0.1
_LEAST_HEAP_MIB, LEAST_OVERHEAD_MIB = 512, 384
_DEFAULT_HEAP_MIB = 1024  # Spark's. Only a low peak takes a heap below it.
_RESERVED_MIB, _UNIFIED_SHARE = 300, 0.6  # How Spark divides a heap by default.
_YOUNG_SHARE = 0.6  # The most of a heap that a collector gives to new objects.
_YOUNG_MIB = 256  # Enough for them, in a driver.
_THREADS_MIB, _COLLECTOR_SHARE = 128, 0.05  # The JVM's memory that it does not report.


@dataclass(frozen=True)
class Need:
    """The size that a role needs, and the evidence for that."""

    size: PodSize
    base: PodSize  # The latest that worked or, if none has, that was tried.
    measured: Sequence[RoleUsage]
    floors: Sequence[Floor]

    @property
    def is_known(self) -> bool:
        return len(self.measured) >= LEAST_RUNS or bool(self.floors)


def need_of(history: History, role: Role, tried: PodSize) -> Need:
    """Return what the role needs. `tried` is its size in the latest attempt."""
    worked = history.worked(role)
    base = worked[0].requested if worked else tried
    measured = [it for it in worked if it.used and it.used.peak_heap_mib]
    floors = [floor for floor in history.floors() if floor.role == role]
    size = _above(floors, _lowered(base, measured, floors) if len(measured) >= LEAST_RUNS else base)
    return Need(size, base, measured, floors)


def is_worth_it(old: PodSize, new: PodSize) -> bool:
    """Tell whether a size saves enough to risk a change."""
    return new.memory_mib <= old.memory_mib * (1 - _LEAST_SAVING)


def peaks_of(measured: Sequence[RoleUsage]) -> Used:
    return highest([it.used for it in measured if it.used])


def _lowered(base: PodSize, measured: Sequence[RoleUsage], floors: Sequence[Floor]) -> PodSize:
    if any(floor.memory == "overhead" for floor in floors):
        return base  # The pod was killed for its total, so the heap's spare room is in use too.
    heap = min(base.heap_mib, rounded_up(_heap_needed(measured)))
    heap = _above(floors, with_memory(base, {"heap": heap})).heap_mib
    # Python may have been using room that the heap left untouched, so the overhead may grow.
    most = base.overhead_mib + max(0, base.heap_mib - heap)
    overhead = min(most, _overhead_needed(base, heap, peaks_of(measured)))
    lowered = with_memory(base, {"heap": heap, "overhead": overhead})
    return lowered if is_worth_it(base, lowered) else base


def _heap_needed(measured: Sequence[RoleUsage]) -> float:
    peaks = peaks_of(measured)
    for_spark = _RESERVED_MIB + peaks.peak_unified_mib * _MARGIN / _UNIFIED_SHARE
    for_all = min(peaks.peak_heap_mib * _MARGIN, _heap_without_garbage(measured))
    return max(_LEAST_HEAP_MIB, for_spark, for_all)


def _heap_without_garbage(measured: Sequence[RoleUsage]) -> float:
    heap = min(it.requested.heap_mib for it in measured)
    peaks = peaks_of([it for it in measured if it.requested.heap_mib == heap])
    if retained := peaks_of(measured).peak_retained_mib:
        estimate = retained * _MARGIN + _YOUNG_MIB
    else:  # What a peak has beyond the young generation has outlived several collections.
        estimate = 2 * (peaks.peak_heap_mib - _YOUNG_SHARE * heap)
    return max(_DEFAULT_HEAP_MIB, heap / 2, estimate)


def _overhead_needed(base: PodSize, heap: int, peaks: Used) -> int:
    if peaks.peak_python_mib is None:
        return base.overhead_mib
    python = max(0, peaks.peak_python_mib - base.python_mib)
    native = peaks.peak_non_heap_mib + _THREADS_MIB + _COLLECTOR_SHARE * heap
    # Samples are a second or more apart, and can miss a short peak.
    return rounded_up(max(LEAST_OVERHEAD_MIB, (python + native) * _MARGIN, base.overhead_mib / 2))


def _above(floors: Sequence[Floor], size: PodSize) -> PodSize:
    return with_memory(size, {it.memory: max(it.mib, size.mib_of(it.memory)) for it in floors})
