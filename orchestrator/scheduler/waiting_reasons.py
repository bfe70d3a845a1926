"""Pure: the reasons of queued jobs that admission has not looked at."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.errors import Reason
from orchestrator.platform import Platform
from orchestrator.status import Action, State

PAUSED = "queue_paused"


def paused(queue: str, pause: Action) -> Reason:
    by = f" by {pause.user}" if pause.user else ""
    return Reason(
        PAUSED,
        f"The queue {queue} was paused{by} at {pause.time:%Y-%m-%d %H:%M} UTC.",
        f"The job starts once an admin runs `berth queue resume {queue}`.",
    )


def in_line(platform: Platform, live: Mapping[State, int]) -> Reason:
    """Say why a job waits for its turn, given the count of live jobs in each state."""
    config, running = platform.config, sum(live.values())
    most = config.max_running or platform.target.backend.max_running
    message, setting = "The job is waiting for its turn.", "`maxRunning` and `maxStarting`"
    if most and running >= most:
        message += f" Jobs running: {running:,}. `maxRunning` allows {most:,}."
        setting = "`maxRunning`"
    elif (starting := live.get(State.STARTING, 0)) >= config.max_starting:
        message += f" Jobs starting: {starting:,}. `maxStarting` allows {config.max_starting:,}."
        setting = "`maxStarting`"
    remedy = (
        "It starts as jobs ahead of it do. `berth priority` moves a job up; raising "
        f"{setting} in the config lets more through."
    )
    return Reason("in_line", message, remedy)
