"""Pure: the reasons of queued jobs that wait for their turn, or for an admin."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.errors import Reason
from orchestrator.platform import Platform
from orchestrator.status import Action, State
from simulator.admission.member import DRAINED

PAUSED = "queue_paused"


def paused(queue: str, pause: Action) -> Reason:
    return Reason(
        PAUSED,
        f"The queue {queue} was paused{_by_and_at(pause)}.",
        f"The job starts once an admin runs `berth queue resume {queue}`.",
    )


def drained(cluster: str, closing: Action | None) -> Reason:
    """Say that a cluster takes no new jobs, and who closed it, if that is known."""
    message = "The cluster is drained."
    if closing:
        deed = "declared lost" if closing.type == "declare-lost" else "drained"
        message = f"The cluster was {deed}{_by_and_at(closing)}."
    remedy = f"It takes jobs again once an admin runs `berth cluster resume {cluster}`."
    return Reason(DRAINED, message, remedy)


def in_line(platform: Platform, live: Mapping[State, int]) -> Reason:
    """Say why a job waits for its turn, given the count of live jobs in each state."""
    config, running = platform.config, sum(live.values())
    most = platform.max_running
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


def _by_and_at(action: Action) -> str:
    by = f" by {action.user}" if action.user else ""
    return f"{by} at {action.time:%Y-%m-%d %H:%M} UTC"
