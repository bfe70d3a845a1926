"""Formats a replay's times and jobs, for the text and the page."""

from __future__ import annotations

from orchestrator.workloads.window import Window
from simulator.replay import JobResult


def format_duration(seconds: float) -> str:
    """Format a length of time in its two largest units, such as `1h 5m`."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (rest, "s")]
    first = next((index for index, (n, _) in enumerate(parts) if n), None)
    return "0s" if first is None else " ".join(f"{n}{u}" for n, u in parts[first:][:2] if n)


def format_moment(seconds: float, window: Window | None) -> str:
    """Format a second of a replay: as a time of day if there is a window, or else as elapsed."""
    return window.time_of_day(seconds) if window else format_duration(seconds)


def format_job(job: JobResult, window: Window | None) -> str:
    """Return a job's name, with its slot if it is a schedule's."""
    if window and job.schedule is not None:
        return f"{job.name} ({window.time_of_day(job.submitted)})"
    return job.name
