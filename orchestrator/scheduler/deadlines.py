"""Pure: applies the shared deadline rules to an attempt's record, and words each timeout.

A paused attempt has no deadline. When the pause ends, its clocks go on from where they stopped.
Time spent waiting for a node that is on its way is added to the limits on starting, up to a bound.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orchestrator.errors import Reason
from orchestrator.records import AttemptRecord, JobRecord, Pause
from orchestrator.spec import Config
from orchestrator.spec.parsers.values import format_duration
from orchestrator.status import State
from simulator.rules.deadlines import PROVISIONING_SECONDS, TimeLimit, Timeouts
from simulator.rules.retries import Blame

# After a pause, the cluster gets at least this long to catch up before Berth gives up on a start.
_CATCH_UP_SECONDS = 30
_NODE_NEVER_CAME = (
    "The node never became free for the pod. The autoscaler's log, or `kubectl describe node`, "
    "shows why."
)


@dataclass(frozen=True)
class Deadline:
    """When an attempt fails unless it moves on, and the blame and the reason that it then gets."""

    at: datetime
    blame: Blame
    reason: Reason


def deadlines_of(job: JobRecord, config: Config) -> Iterator[Deadline]:
    """Yield the live attempt's deadlines. `config` counts only if it stored no timeouts."""
    attempt = job.attempt
    if attempt.pause:
        return
    timeouts, since = _timeouts(attempt, config), _stage_since(attempt)
    if attempt.state is State.STARTING:
        limit = timeouts.for_driver(attempt.starved or Blame.JOB)
        summary = (
            f"The driver did not start within `startTimeout` ({format_duration(limit.seconds)})."
        )
        yield _start_deadline(since, limit, summary, job)
        return
    if run_limit := timeouts.for_run():
        message = f"The attempt ran past its `timeout` of {format_duration(run_limit.seconds)}."
        reason = Reason("timeout", message, "Raise `timeout`, or give the job more executors.")
        yield _deadline(since, run_limit, reason)
    if attempt.starved and attempt.starved_since:
        limit = timeouts.for_executors(attempt.starved, on_spot=attempt.on_spot)
        yield _start_deadline(attempt.starved_since, limit, _starved_for(attempt, limit), job)


def clocks_after_pause(
    attempt: AttemptRecord, config: Config, now: datetime
) -> dict[str, datetime]:
    """Return those of the attempt's clocks that move, now that Berth sees it again.

    With no recorded pause, the gap was Berth's own, and its length is not known.
    """
    gap = now - attempt.paused_at if attempt.paused_at else timedelta()
    timeouts, moved = _timeouts(attempt, config), {}

    def resumed(since: datetime, limit: TimeLimit) -> datetime:
        allowed = limit.seconds + _time_for_nodes(attempt)
        most_spent = timedelta(seconds=max(0, allowed - _CATCH_UP_SECONDS))
        return max(since + gap, now - most_spent)

    if attempt.state is State.STARTING:
        moved["stage_since"] = resumed(_stage_since(attempt), timeouts.for_driver())
    elif attempt.pause is Pause.HELD:  # A job runs on through an outage, so `timeout` counts that.
        moved["stage_since"] = _stage_since(attempt) + gap
    if attempt.starved and attempt.starved_since:
        limit = timeouts.for_executors(attempt.starved, on_spot=attempt.on_spot)
        moved["starved_since"] = resumed(attempt.starved_since, limit)
    return moved


def clocks_for_nodes(attempt: AttemptRecord, awaits_node: bool, now: datetime) -> dict[str, object]:
    """Return the fields that count the attempt's wait for nodes that are on their way."""
    since, waited = attempt.awaits_node_since, attempt.awaited_nodes_for
    if awaits_node:
        return {"awaits_node_since": since or now}
    if attempt.state is State.RUNNING and not attempt.starved:
        waited = 0
    elif since:
        waited += (now - since).total_seconds()
    return {"awaits_node_since": None, "awaited_nodes_for": waited}


def _time_for_nodes(attempt: AttemptRecord) -> float:
    """Return the seconds that waiting for nodes adds to a limit, if the present wait goes on."""
    if attempt.starved is Blame.NO_SPOT:
        return 0
    if attempt.awaits_node_since:
        return PROVISIONING_SECONDS
    return min(attempt.awaited_nodes_for, PROVISIONING_SECONDS)


def _stage_since(attempt: AttemptRecord) -> datetime:
    return attempt.stage_since or attempt.started_at or attempt.launched_at or attempt.created_at


def _starved_for(attempt: AttemptRecord, limit: TimeLimit) -> str:
    time = format_duration(limit.seconds)
    if attempt.starved is Blame.NO_SPOT:
        return "No spot node can be had."
    if limit.blame is Blame.NO_SPOT:
        return f"Spot nodes had no room for an executor for {time}."
    if attempt.executors and attempt.executors.running:
        return f"The job was short of its `minInstances` executors for `startTimeout` ({time})."
    return f"No executor started within `startTimeout` ({time})."


def _timeouts(attempt: AttemptRecord, config: Config) -> Timeouts:
    if attempt.start_timeout is None or attempt.spot_fallback_after is None:
        return Timeouts(config.start_timeout, config.spot_fallback_after, attempt.timeout)
    return Timeouts(attempt.start_timeout, attempt.spot_fallback_after, attempt.timeout)


def _deadline(start: datetime, limit: TimeLimit, reason: Reason) -> Deadline:
    return Deadline(start + timedelta(seconds=limit.seconds), limit.blame, reason)


def _start_deadline(start: datetime, limit: TimeLimit, summary: str, job: JobRecord) -> Deadline:
    added = _time_for_nodes(job.attempt)
    if seconds := round(added):
        summary += f" That leaves out {format_duration(seconds)} of waiting for a promised node."
    return _deadline(start + timedelta(seconds=added), limit, _gave_up(summary, job))


def _gave_up(summary: str, job: JobRecord) -> Reason:
    """Put the summary before the job's stall, whose code and remedy say more than a timeout's."""
    if job.reason and job.attempt.awaits_node_since:  # Its remedy is to wait.
        return replace(job.reason.with_text(before=f"{summary} "), remedy=_NODE_NEVER_CAME)
    if job.reason:
        return job.reason.with_text(before=f"{summary} ")
    return Reason("start_timeout", summary, "Run `berth doctor`, or raise `startTimeout`.")
