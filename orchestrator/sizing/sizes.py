"""Converts between a plan's sizes, the conf that sets them, and words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from orchestrator.plan import Plan
from orchestrator.spec.fields import ROLES
from orchestrator.usage import MemoryKind, PodSize, Role, Sizing
from simulator.quantity import parse_quantity

Sizes = Mapping[Role, PodSize]

MEMORY_KINDS: tuple[MemoryKind, ...] = ("heap", "overhead", "python")
WORDS: Mapping[MemoryKind, str] = {
    "heap": "heap",
    "overhead": "overhead",
    "python": "Python memory",
}
_CONF_SUFFIXES = {"heap": "memory", "overhead": "memoryOverhead", "python": "pyspark.memory"}
_STEP_MIB = 64


def sizes_of(plan: Plan) -> dict[Role, PodSize]:
    return {role: _pod_size(plan, role) for role in ROLES}


def _pod_size(plan: Plan, role: Role) -> PodSize:
    size = plan.role(role).size
    return PodSize(
        cores=size.cores,
        cpu_request=float(parse_quantity(size.cpu_request)),
        heap_mib=size.heap_mib,
        overhead_mib=size.overhead_mib,
        off_heap_mib=size.off_heap_mib,
        python_mib=size.pyspark_mib,
    )


def with_memory(size: PodSize, amounts: Mapping[MemoryKind, int]) -> PodSize:
    return size.model_copy(update={f"{kind}_mib": mib for kind, mib in amounts.items()})


def rounded_up(mib: float) -> int:
    return -int(-mib // _STEP_MIB) * _STEP_MIB


def conf_between(old: Sizes, new: Sizes) -> dict[str, str]:
    """Return the Spark conf that turns one size into the other."""
    conf = {}
    for role in ROLES:
        kinds = list(_changed_kinds(old[role], new[role]))
        if "heap" in kinds:  # Or else Spark may work the overhead out from the new heap.
            kinds.append("overhead")
        for kind in kinds:
            conf[f"spark.{role}.{_CONF_SUFFIXES[kind]}"] = f"{new[role].mib_of(kind)}m"
        if new[role].cores != old[role].cores:
            conf[f"spark.{role}.cores"] = str(new[role].cores)
    return conf


def conf_of(sizing: Sizing | None) -> dict[str, str]:
    """Return the conf that `sizing: auto` lays over a job's own."""
    return conf_between(sizing.written, sizing.current) if sizing else {}


def describe_change(old: Sizes, new: Sizes) -> str:
    """Say what differs, as in `executor heap from 512Mi to 1024Mi`."""
    changes = []
    for role in ROLES:
        before, after = old[role], new[role]
        changes += [
            f"{role} {WORDS[kind]} from {before.mib_of(kind)}Mi to {after.mib_of(kind)}Mi"
            for kind in _changed_kinds(before, after)
        ]
        if before.cores != after.cores:
            changes.append(f"{role} cores from {before.cores} to {after.cores}")
    return ", ".join(changes)


def has_less(size: PodSize, other: PodSize) -> bool:
    """Tell whether a size has less than the other of any kind of memory."""
    return any(size.mib_of(kind) < other.mib_of(kind) for kind in MEMORY_KINDS)


def at_least(size: PodSize, other: PodSize) -> PodSize:
    return with_memory(size, {it: max(size.mib_of(it), other.mib_of(it)) for it in MEMORY_KINDS})


def _changed_kinds(old: PodSize, new: PodSize) -> Iterator[MemoryKind]:
    return (kind for kind in MEMORY_KINDS if old.mib_of(kind) != new.mib_of(kind))
