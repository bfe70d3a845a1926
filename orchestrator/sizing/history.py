"""Reads the recent runs of a job for the sizes that worked, and those that were too small."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.sizing.sizes import MEMORY_KINDS
from orchestrator.spec.fields import ROLES
from orchestrator.status import AttemptStatus, JobStatus, State
from orchestrator.usage import Floor, MemoryKind, PodSize, Role, RoleUsage

RUNS_READ = 20
LAUNCHED = frozenset(State) - {State.QUEUED, State.STARTING}
FLOOR_LIFETIME = timedelta(days=30)
HEAVY_GC_SHARE = 0.1
# A streaming job never succeeds, so running this long has to do.
_LONG_RUN_SECONDS = 3600
_LEAST_GC_SECONDS = 5  # A JVM that has just started collects often, whatever its heap.


def has_worked(attempt: AttemptStatus) -> bool:
    ran_long = attempt.usage is not None and attempt.usage.driver.pod_seconds >= _LONG_RUN_SECONDS
    return attempt.state is State.SUCCEEDED or (ran_long and attempt.state is not State.FAILED)


def gc_share(role: RoleUsage) -> float:
    """Return the share of the tasks' time, or else of the pod's, that went on collection."""
    seconds = role.used and (role.used.task_seconds or role.pod_seconds)
    return role.used.gc_seconds / seconds if role.used and seconds else 0


def has_heavy_gc(role: RoleUsage) -> bool:
    is_long = role.used is not None and role.used.gc_seconds >= _LEAST_GC_SECONDS
    return is_long and gc_share(role) > HEAVY_GC_SHARE


@dataclass(frozen=True)
class History:
    """The latest jobs of one name and queue that have been launched, newest first."""

    jobs: Sequence[JobStatus]
    now: datetime

    @classmethod
    def of(cls, name: str, found: Iterable[JobStatus], now: datetime) -> History:
        return cls([job for job in found if job.name == name and job.attempts], now)

    def worked(self, role: Role) -> list[RoleUsage]:
        """Return the role's usage in each job whose last attempt worked."""
        attempts = (job.attempts[-1] for job in self.jobs)
        return [it.usage.role(role) for it in attempts if it.usage and has_worked(it)]

    def floors(self) -> tuple[Floor, ...]:
        """Return the highest floor of each kind, of those that are still recent.

        Jobs under `auto` hand them on, so a floor outlasts the last `RUNS_READ` runs.
        """
        carried = (floor for job in self.jobs if job.sizing for floor in job.sizing.floors)
        found = (floor for job in self.jobs for floor in self._floors_of(job))
        recent = (
            it for it in (*carried, *found) if it.mib and self.now - it.since < FLOOR_LIFETIME
        )
        ordered = sorted(recent, key=lambda floor: (floor.mib, floor.since))
        return tuple({(it.role, it.memory): it for it in ordered}.values())

    def _floors_of(self, job: JobStatus) -> Iterator[Floor]:
        for attempt, role in itertools.product(job.attempts, ROLES):
            if own := attempt.usage and attempt.usage.role(role):
                for memory, factor in _shortages(job, attempt, role, own):
                    mib = self._enough(role, memory, own.requested, factor)
                    yield Floor(role=role, memory=memory, mib=mib, since=attempt.created_at)

    def _enough(self, role: Role, memory: MemoryKind, short: PodSize, factor: float) -> int:
        """Return the least that has worked in place of too little, or else a multiple of that."""
        had = short.mib_of(memory)
        roomier = [
            it.requested.mib_of(memory)
            for it in self.worked(role)
            if it.requested.mib_of(memory) / it.requested.cores > had / short.cores
            and not _strain(it)
        ]
        return min(2 * had, *roomier) if roomier else round(factor * had)


def _shortages(
    job: JobStatus, attempt: AttemptStatus, role: Role, own: RoleUsage
) -> Iterator[tuple[MemoryKind, float]]:
    """Yield each kind of memory that an attempt had too little of, and how much more it needed."""
    last = job.attempts[-1]
    if attempt.out_of_memory:
        if attempt.out_of_memory.role == role:
            yield attempt.out_of_memory.memory, 2
    elif attempt.state is State.FAILED and has_worked(last) and last.usage:
        worked = last.usage.role(role).requested
        yield from ((it, 2) for it in MEMORY_KINDS if own.requested.mib_of(it) < worked.mib_of(it))
    elif has_worked(attempt) and (factor := _strain(own)):
        yield "heap", factor


def _strain(role: RoleUsage) -> float | None:
    """Return by how much a heap that was short should grow. A large sort spills at any size."""
    if has_heavy_gc(role):
        return 1.5
    return 1 if role.used and role.used.spilled_mib else None
