"""What attempts asked for and used, and the sizes that follow from that, as the API sends them.

Attempts and jobs store these, so a new field needs a default and none can be renamed.
"""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from orchestrator.api_model import ApiModel

Role = Literal["driver", "executor"]
MemoryKind = Literal["heap", "overhead", "python"]


class PodSize(ApiModel):
    """What one pod asks for."""

    cores: int
    cpu_request: float
    heap_mib: int
    overhead_mib: int
    off_heap_mib: int = 0
    python_mib: int = 0

    @property
    def memory_mib(self) -> int:
        return self.heap_mib + self.overhead_mib + self.off_heap_mib + self.python_mib

    def mib_of(self, memory: MemoryKind) -> int:
        kinds = {"heap": self.heap_mib, "overhead": self.overhead_mib, "python": self.python_mib}
        return kinds[memory]


class Used(ApiModel):
    """What a role's pods used. A peak is the highest of any one pod, and the rest are sums."""

    peak_heap_mib: int = 0  # With garbage.
    peak_retained_mib: int | None = None  # Without the newest objects. Only the driver's is known.
    peak_unified_mib: int = 0  # The part of the heap that held Spark's execution and storage.
    peak_non_heap_mib: int = 0  # The JVM's own memory, and its direct buffers.
    peak_off_heap_mib: int = 0
    peak_python_mib: int | None = None  # With any other process that the JVM started.
    peak_total_mib: int = 0
    cpu_seconds: float = 0
    task_seconds: float = 0
    gc_seconds: float = 0
    spilled_mib: int = 0  # To disk.


class RoleUsage(ApiModel):
    """What the driver, or the executors, of one attempt asked for and used."""

    requested: PodSize
    pod_seconds: float = 0
    used: Used | None = None  # None if it was not measured.


class Usage(ApiModel):
    """What one attempt asked for and used."""

    driver: RoleUsage
    executor: RoleUsage
    not_measured: str | None = None  # Why the driver, or else the executors, were not.

    def role(self, name: Role) -> RoleUsage:
        return self.driver if name == "driver" else self.executor


class OutOfMemory(ApiModel):
    """The memory that ran out."""

    role: Role
    memory: MemoryKind


class Floor(ApiModel):
    """The least that a role is given of one kind of memory, since a run had too little."""

    role: Role
    memory: MemoryKind
    mib: int
    since: datetime


class Sizing(ApiModel):
    """What `sizing: auto` has made of a job's size."""

    written: dict[Role, PodSize]  # What the job and the config ask for.
    current: dict[Role, PodSize]  # What its latest or its next attempt gets.
    fallback: dict[Role, PodSize] | None = None  # What last worked, while less is being tried.
    raises: int = 0
    floors: tuple[Floor, ...] = ()


class RoleAdvice(ApiModel):
    """The size that one role should have, and why."""

    current: PodSize
    advised: PodSize
    evidence: tuple[str, ...]


class Advice(ApiModel):
    """A size for the jobs of one name and queue, from their recent runs."""

    name: str
    queue: str
    verdict: Literal["resize", "keep", "too_little_evidence"]
    summary: str
    runs: tuple[str, ...] = ()  # The ids of the jobs that it rests on, newest first.
    driver: RoleAdvice | None = None
    executor: RoleAdvice | None = None
    paste: str | None = None  # YAML, for the job's file.
    saved_gib_hours: float = 0  # In each run. Negative if the job needs more.
    saved_share: float = 0


class UsageTotal(ApiModel):
    """What a group of jobs requested and used. Use counts only where it was measured."""

    key: str | None = None  # The queue, the user or the label's value. None if they have none.
    attempts: int = 0
    core_hours_requested: float = 0
    core_hours_used: float = 0
    gib_hours_requested: float = 0
    gib_hours_used: float = 0
    measured_share: float = 0  # Of the GiB-hours requested.


class UsageReport(ApiModel):
    """Usage within a span of time, by queue, user or label, with the largest group first."""

    by: str
    since: datetime | None = None
    until: datetime
    items: tuple[UsageTotal, ...]
    total: UsageTotal
