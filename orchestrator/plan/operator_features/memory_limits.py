"""`memoryLimit`: a limit above the request, where Spark itself sets the two alike."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator.errors import Fault
from orchestrator.plan.sizing import Size
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector


def limit_mib(options: Json, role: RoleName, size: Size) -> int:
    """Return the memory limit of a role's pods. A bare number is bytes, as in Kubernetes."""
    given = options.get(f"{role}MemoryLimit")
    return values.mebibytes(given, bare_unit=1) if given else size.memory_mib


def limit_faults(options: Json, role: RoleName, size: Size) -> Iterator[Fault]:
    collector, path = FaultCollector(), ("operator", f"{role}MemoryLimit")
    with collector.at(*path):
        if (limit := limit_mib(options, role, size)) < size.memory_mib:
            problem = f"This limit, {limit}Mi, is below the request: {size.memory_sum}."
            collector.refuse(path, problem, f"Use at least {size.memory_mib}m, or remove it.")
    yield from collector.faults
