"""Keeps count of what an attempt requests and uses, and turns that into hours."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord
from orchestrator.sizing.samples import highest
from orchestrator.sizing.sizes import sizes_of
from orchestrator.status import JobStatus, State
from orchestrator.usage import Role, RoleUsage, Usage, Used

_OFF = "The job has `sizing: off`."
_NO_EXECUTOR = "No executor reported its use, which it does as a task ends, and every 10 s of one."


class Hours(NamedTuple):
    cores_requested: float = 0
    cores_used: float = 0
    gib_requested: float = 0
    gib_used: float = 0
    gib_measured: float = 0  # The part of `gib_requested` whose use is known.

    def scaled(self, share: float) -> Hours:
        return Hours(*(each * share for each in self))


class Group(NamedTuple):
    attempts: int
    hours: Hours


class Grouping(NamedTuple):
    """What usage is summed by: `queue`, `user`, or `label` with its key."""

    field: str
    label: str = ""

    def key_of(self, job: JobStatus) -> str | None:
        keys = {"queue": job.queue, "user": job.user, "label": job.labels.get(self.label)}
        return keys[self.field]

    def __str__(self) -> str:
        return f"label:{self.label}" if self.label else self.field


def added(hours: Iterable[Hours]) -> Hours:
    return Hours(*map(sum, zip(*hours, strict=True)))


def requested_by(plan: Plan) -> Usage:
    """Return the usage of an attempt that has yet to run."""
    driver, executor = (RoleUsage(requested=size) for size in sizes_of(plan).values())
    is_off = plan.sizing == "off"
    return Usage(driver=driver, executor=executor, not_measured=_OFF if is_off else None)


def with_measurements(usage: Usage, used: Mapping[Role, Used]) -> Usage:
    """Add new figures to those that an earlier leader may have stored."""
    for name, figures in used.items():
        role = usage.role(name)
        merged = role.model_copy(update={"used": highest([role.used or figures, figures])})
        usage = usage.model_copy(update={name: merged})
    return usage


def with_cause(usage: Usage, cause: str) -> Usage:
    """Say why an ended attempt lacks figures, if it does. `cause` is for when it has none."""
    if not usage.driver.used:
        return usage.model_copy(update={"not_measured": cause})
    if usage.executor.pod_seconds and not usage.executor.used:
        return usage.model_copy(update={"not_measured": _NO_EXECUTOR})
    return usage


def usage_until(attempt: AttemptRecord, now: datetime) -> Usage | None:
    """Return an attempt's usage, with the time since its pods were last counted."""
    usage = attempt.usage
    if usage is None or attempt.counted_at is None or attempt.state is not State.RUNNING:
        return usage
    seconds = max(0, (now - attempt.counted_at).total_seconds())
    if attempt.executors:
        executors = attempt.executors.running
    else:  # On `local`, there are no pods to count, and no executors unless they are isolated.
        executors = attempt.instances if usage.executor.used else 0
    driver, executor = _longer(usage.driver, seconds), _longer(usage.executor, seconds * executors)
    return usage.model_copy(update={"driver": driver, "executor": executor})


def hours_of(usage: Usage) -> Hours:
    return added([_hours(usage.driver), _hours(usage.executor)])


def _longer(role: RoleUsage, seconds: float) -> RoleUsage:
    return role.model_copy(update={"pod_seconds": round(role.pod_seconds + seconds, 3)})


def _hours(role: RoleUsage) -> Hours:
    size, used, hours = role.requested, role.used, role.pod_seconds / 3600
    requested = Hours(size.cpu_request * hours, gib_requested=size.memory_mib / 1024 * hours)
    if used is None:
        return requested
    # Spark counts no CPU time for Python's workers, so there the time in tasks stands for it.
    busy = max(used.cpu_seconds, used.task_seconds if used.peak_python_mib else 0)
    return requested._replace(
        cores_used=busy / 3600,
        gib_used=min(used.peak_total_mib, size.memory_mib) / 1024 * hours,
        gib_measured=requested.gib_requested if used.peak_total_mib else 0,
    )
