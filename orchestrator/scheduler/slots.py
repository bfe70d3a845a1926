"""Counts the jobs that are starting and live, to say how many more may be launched."""

from __future__ import annotations

from orchestrator.platform import Platform
from orchestrator.records import JobRecord, Pause
from orchestrator.status import State

# With so many launches waiting their turn at the backend, more would only hold memory, and make
# an urgent job wait behind them.
_LAUNCH_BACKLOG = 200


class Slots:
    def __init__(self) -> None:
        self.live: set[str] = set()
        self._starting: set[str] = set()
        self._launching: set[str] = set()  # Starting, with objects still to be created.
        self._cut_off: set[str] = set()  # Starting, but waiting for an outage to end.

    def count_free(self, platform: Platform) -> int:
        if len(self._launching) >= _LAUNCH_BACKLOG:
            return 0
        free = platform.config.max_starting - len(self._starting)
        if platform.config.clusters:  # One's outage must not keep jobs from starting on another.
            free += len(self._cut_off)
        most = platform.max_running
        return max(0, min(free, most - len(self.live)) if most else free)

    def update(self, job: JobRecord) -> None:
        is_starting = job.state is State.STARTING
        is_launching = is_starting and not (job.attempt.launched_at or job.reason)
        for jobs, is_member in (
            (self.live, job.state.is_live),
            (self._starting, is_starting),
            (self._launching, is_launching),
            (self._cut_off, is_starting and job.attempt.pause is Pause.OUTAGE),
        ):
            if is_member:
                jobs.add(job.id)
            else:
                jobs.discard(job.id)
