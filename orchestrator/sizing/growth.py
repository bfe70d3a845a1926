"""Proposes the sizes that may follow an attempt which failed under `sizing: auto`."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.sizing.sizes import at_least, has_less, rounded_up, with_memory
from orchestrator.usage import OutOfMemory, PodSize, Role, Sizing

MOST_RAISES = 3
_DEFAULT_CAP_FACTOR = 4


def as_launched(sizing: Sizing | None, sizes: dict[Role, PodSize]) -> Sizing:
    """Return a job's sizing given its attempt's sizes, which an edit of the config may have set."""
    if sizing is None:
        return Sizing(written=sizes, current=sizes)
    written = {
        it: size if sizing.current[it] == sizing.written[it] else sizing.written[it]
        for it, size in sizes.items()
    }
    fallback = sizing.fallback and {it: at_least(sizing.fallback[it], sizes[it]) for it in sizes}
    return sizing.model_copy(update={"written": written, "current": sizes, "fallback": fallback})


def going_back(sizing: Sizing, shortage: OutOfMemory | None) -> Sizing | None:
    """Undo the shrinking that may be why an attempt failed, if there is any."""
    if sizing.fallback:
        return sizing.model_copy(update={"current": sizing.fallback, "fallback": None})
    if shortage and has_less(sizing.current[shortage.role], sizing.written[shortage.role]):
        size = at_least(sizing.current[shortage.role], sizing.written[shortage.role])
        return sizing.model_copy(update={"current": {**sizing.current, shortage.role: size}})
    return None


def cap_of(sizing: Sizing, role: Role, given_mib: int | None) -> int:
    """Return the most memory that a pod may be raised to."""
    return given_mib or _DEFAULT_CAP_FACTOR * sizing.written[role].memory_mib


def raises(sizing: Sizing, shortage: OutOfMemory, task_cpus: int) -> Iterator[Sizing]:
    """Yield sizings that give each task more of the memory that ran out, best first."""
    size = sizing.current[shortage.role]
    sizes = [_grown(size, shortage, share) for share in (1, 0.5, 0.25)]
    if shortage.role == "executor" and (tasks := size.cores // task_cpus // 2):
        sizes.insert(2, size.model_copy(update={"cores": tasks * task_cpus}))
    for each in sizes:
        current = {**sizing.current, shortage.role: each}
        yield sizing.model_copy(update={"current": current, "raises": sizing.raises + 1})


def _grown(size: PodSize, shortage: OutOfMemory, share: float) -> PodSize:
    had = size.mib_of(shortage.memory)
    # A pod is killed for its total, beside which twice a small overhead would be nothing.
    step = max(had, size.memory_mib / 4) if shortage.memory == "overhead" else had
    grown = with_memory(size, {shortage.memory: rounded_up(had + share * step)})
    if shortage.memory != "heap":
        return grown
    # The collector's own tables grow with the heap.
    return with_memory(grown, {"overhead": max(size.overhead_mib, grown.heap_mib // 10)})
