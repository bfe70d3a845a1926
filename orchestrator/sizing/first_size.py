"""Chooses the size that a job under `sizing: auto` starts with, from the runs before it."""

from __future__ import annotations

from orchestrator.sizing.growth import cap_of
from orchestrator.sizing.history import History, has_worked
from orchestrator.sizing.needs import is_worth_it, need_of
from orchestrator.sizing.sizes import MEMORY_KINDS, at_least, rounded_up, with_memory
from orchestrator.spec.fields import ROLES
from orchestrator.status import JobStatus, State
from orchestrator.usage import MemoryKind, PodSize, Role, Sizing

_SMALLEST_STEP = 0.7  # Of each kind of memory, from one run to the next.


def first_sizings(
    written: dict[Role, PodSize], history: History, cap_mib: int | None = None
) -> list[Sizing]:
    """Return the job's size as written, then as it last worked, then a step smaller.

    Each is left out if it is the same as the one before.
    """
    as_written = Sizing(written=written, current=written, floors=history.floors())
    carried = {role: _carried(role, as_written, history, cap_mib) for role in ROLES}
    known = {role: _restored(carried[role], role, as_written) for role in ROLES}
    smaller = {role: _one_step_down(known[role], role, history) for role in ROLES}
    sizings = [as_written]
    if known != written:
        sizings.append(as_written.model_copy(update={"current": known}))
    if smaller != known:
        sizings.append(as_written.model_copy(update={"current": smaller, "fallback": known}))
    return sizings


def _carried(role: Role, sizing: Sizing, history: History, cap_mib: int | None) -> PodSize:
    """Return what the last run hands on, unless the role's size was edited or its cap lowered."""
    written = sizing.written[role]
    last = next((job for job in history.jobs if job.sizing), None)
    if not (last and last.sizing and last.sizing.written[role] == written):
        return written
    size = _handed_on(last)[role]
    is_allowed = size.memory_mib <= max(written.memory_mib, cap_of(sizing, role, cap_mib))
    return size if is_allowed else written


def _handed_on(job: JobStatus) -> dict[Role, PodSize]:
    sizing, attempt = job.sizing, job.attempts[-1]
    assert sizing
    if attempt.usage and has_worked(attempt):
        return {role: attempt.usage.role(role).requested for role in ROLES}
    if sizing.fallback:  # Its smaller size has not proved itself.
        return sizing.fallback
    if attempt.state is State.FAILED and attempt.started_at:  # Too little memory may be why.
        return {role: at_least(sizing.current[role], sizing.written[role]) for role in ROLES}
    return sizing.current


def _restored(size: PodSize, role: Role, sizing: Sizing) -> PodSize:
    """Give back what was taken from a role that has since been short, though it did not fail."""
    written = sizing.written[role]
    floors = {
        it.memory: min(it.mib, written.mib_of(it.memory)) for it in sizing.floors if it.role == role
    }
    return at_least(size, with_memory(size, floors))


def _one_step_down(size: PodSize, role: Role, history: History) -> PodSize:
    need = need_of(history, role, size)
    # Each step has to work, and to be measured, before the next.
    if not need.measured or need.measured[0].requested != size or need.base != size:
        return size
    stepped: dict[MemoryKind, int] = {
        kind: max(need.size.mib_of(kind), _step_from(size.mib_of(kind))) for kind in MEMORY_KINDS
    }
    return smaller if is_worth_it(size, smaller := with_memory(size, stepped)) else size


def _step_from(mib: int) -> int:
    return min(mib, rounded_up(mib * _SMALLEST_STEP))
