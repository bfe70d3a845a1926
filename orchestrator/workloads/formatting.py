"""Formats a replay's times and jobs, for the text and the page."""

from __future__ import annotations

from orchestrator.workloads.window import Window
from simulator.replay import JobResult

_UNIT_PAIRS = ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s"))


def format_duration(seconds: float) -> str:
    """Format a length of time in its two largest units, such as `1h 5m`."""
    whole = round(seconds)
    for large, large_unit, small, small_unit in _UNIT_PAIRS:
        if whole >= large:
            first, second = whole // large, whole % large // small
            return f"{first}{large_unit} {second}{small_unit}" if second else f"{first}{large_unit}"
    return f"{whole}s"


def format_moment(seconds: float, window: Window | None) -> str:
    """Format a second of a replay: as a time of day if there is a window, or else as elapsed."""
    return window.time_of_day(seconds) if window else format_duration(seconds)


def format_job(job: JobResult, window: Window | None) -> str:
    """Return a job's name, with its slot if it is a schedule's."""
    if window and job.schedule is not None:
        return f"{job.name} ({window.time_of_day(job.submitted)})"
    return job.name
