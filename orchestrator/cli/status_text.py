"""Formats jobs, their events, actions and reasons for a terminal."""

from __future__ import annotations

import re
import shlex
import sys
import textwrap
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from orchestrator.cli.console import colour_word
from orchestrator.errors import Reason
from orchestrator.text_table import table

if TYPE_CHECKING:
    from orchestrator.status import Action, Event, Executors, JobStatus
    from orchestrator.usage import Usage

# A reason may quote a job's log, whose escape sequences must not reach the terminal.
_CONTROL_CHARACTERS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def event_text(event: Event) -> str:
    line = f"{event.name} {colour_word(event.state, sys.stderr)}"
    if event.cluster:
        line += f" on {event.cluster}"
    if event.state.is_live and event.attempt and event.attempt > 1:
        line += f", attempt {event.attempt}"
    if event.state.is_live and event.executors:
        line += f", executors: {_executors_text(event.executors)}"
    if event.action and event.action.type == "dispatch":
        line += f"\n  {event.action.detail}" if event.action.detail else ""
    elif event.action and (event.action.user or event.action.detail):
        line += f", {action_text(event.action)}"
    if event.reason and event.reason.code != "cancelled":  # That would only repeat the state.
        line += f"\n{reason_text(event.reason)}"
    return line


def job_text(job: JobStatus) -> str:
    return "\n".join(_job_lines(job))


def action_text(action: Action) -> str:
    by = f" by {action.user}" if action.user else ""
    return f"{action.type}{by} at {_time_text(action.time)}. {action.detail}".rstrip(". ")


def job_rows(jobs: Sequence[JobStatus]) -> list[tuple[str, ...]]:
    """Return a table of jobs. Its last four columns are there only if a job has a value."""
    columns: dict[str, list[str]] = {
        "ID": [job.id for job in jobs],
        "NAME": [job.name for job in jobs],
        "QUEUE": [job.queue for job in jobs],
        "STATE": [job.state for job in jobs],
        "AGE": [_duration_text(job.submitted_at, None) for job in jobs],
        "REASON": [job.reason.code if job.reason else "" for job in jobs],
    }
    optional = {
        "USER": [job.user or "" for job in jobs],
        "LABELS": [_labels_text(job) for job in jobs],
        "ARGS": [_args_text(job) for job in jobs],
        "CLUSTER": [job.cluster or "" for job in jobs],
    }
    if shown := {title: cells for title, cells in optional.items() if any(cells)}:
        columns = {title: [it or "-" for it in cells] for title, cells in (columns | shown).items()}
    return [tuple(columns), *zip(*columns.values(), strict=True)]


def seconds_text(seconds: float) -> str:
    """Format a duration in one unit: `90s`, `5m`, `3d`."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(0, int(seconds))}s"


def _job_lines(job: JobStatus) -> Iterator[str]:
    links = job.links
    fields = {
        "id": job.id,
        "name": job.name,
        "user": job.user,
        "state": colour_word(job.state, sys.stdout),
        "queue": job.queue + (f", position {job.position}" if job.position else ""),
        "cluster": job.cluster,
        "priority": str(job.priority) if job.priority else None,
        "labels": _labels_text(job),
        "args": _args_text(job),
        "rerun of": job.rerun_of,
        "schedule": job.slot and f"{job.schedule}, for the slot {_time_text(job.slot)}",
        "submitted": _time_text(job.submitted_at),
        "executors": _executors_text(job.executors)
        if job.executors and job.state.is_live
        else None,
        "spark ui": links and links.spark_ui and f"{links.spark_ui}, or `berth ui {job.id}`",
        "history": links.history if links else None,
    }
    rows = [(name, value) for name, value in fields.items() if value]
    for attempt in job.attempts:
        parts = [
            f"{attempt.state} {'after' if attempt.state.is_final else 'for'} "
            f"{_duration_text(attempt.created_at, attempt.finished_at)}"
        ]
        parts += [attempt.reason.code] if attempt.reason else []
        parts += [f"cluster {attempt.cluster}"] if attempt.cluster else []
        parts += [f"driver on {attempt.driver_node}"] if attempt.driver_node else []
        rows.append((f"attempt {attempt.number}", f"{attempt.name}: {', '.join(parts)}"))
        rows += [("", attempt.cluster_choice)] if attempt.cluster_choice else []
        rows += [("", line) for line in _usage_lines(attempt.usage)] if attempt.usage else []
    rows += [("action", action_text(action)) for action in job.actions]
    yield table(rows + [("warning", warning) for warning in job.warnings])
    if job.reason:
        yield f"\n{reason_text(job.reason)}"


def _usage_lines(usage: Usage) -> Iterator[str]:
    for title, role in (("driver", usage.driver), ("executors", usage.executor)):
        if (used := role.used) and used.peak_heap_mib:
            size = role.requested
            python = f", Python {used.peak_python_mib}Mi" if used.peak_python_mib else ""
            tasks = f"tasks {used.task_seconds:.0f}s, " if used.task_seconds else ""
            yield (
                f"{title}: peak {used.peak_total_mib} of {size.memory_mib}Mi (heap "
                f"{used.peak_heap_mib} of {size.heap_mib}Mi{python}), CPU {used.cpu_seconds:.0f}s, "
                f"{tasks}GC {used.gc_seconds:.1f}s, spill {used.spilled_mib}Mi"
            )
    if usage.not_measured:
        yield f"not measured: {usage.not_measured}"


def reason_text(reason: Reason) -> str:
    text = f"{reason.code}: {reason.message}\nRemedy: {reason.remedy}"
    return textwrap.indent(_CONTROL_CHARACTERS.sub("", text), "  ")


def _executors_text(executors: Executors) -> str:
    nodes = list(executors.nodes)
    where = f" on {', '.join(nodes[:3])}{f' and {len(nodes) - 3} more' if nodes[3:] else ''}"
    pending = f", {executors.pending} pending" if executors.pending else ""
    return f"{executors.running} of {executors.wanted} running{pending}{where if nodes else ''}"


def _duration_text(start: datetime, end: datetime | None) -> str:
    return seconds_text(((end or datetime.now(UTC)) - start).total_seconds())


def _time_text(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def _labels_text(job: JobStatus) -> str:
    return ",".join(f"{key}={value}" for key, value in job.labels.items())


def _args_text(job: JobStatus) -> str:
    return "".join(it if it.isprintable() else " " for it in shlex.join(job.args or ()))
