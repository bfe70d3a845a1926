"""Pure: applies the shared deadline rules to an attempt's record, and words each timeout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from orchestrator.errors import Reason
from orchestrator.records import AttemptRecord, JobRecord
from orchestrator.spec import Config
from orchestrator.spec.parsers.values import format_duration
from orchestrator.status import State
from simulator.rules.deadlines import TimeLimit, Timeouts
from simulator.rules.retries import Blame


@dataclass(frozen=True)
class Deadline:
    """When an attempt fails unless it moves on, and the blame and the reason that it then gets."""

    at: datetime
    blame: Blame
    reason: Reason


def deadlines_of(job: JobRecord, config: Config) -> Iterator[Deadline]:
    """Yield the live attempt's deadlines. `config` counts only if it stored no timeouts."""
    attempt = job.attempt
    timeouts = _timeouts(attempt, config)
    if attempt.state is State.STARTING:
        limit = timeouts.for_driver()
        summary = (
            f"The driver did not start within `startTimeout` ({format_duration(limit.seconds)})."
        )
        yield _deadline(attempt.launched_at or attempt.created_at, limit, _gave_up(summary, job))
    if attempt.started_at and (run_limit := timeouts.for_run()):
        message = f"The attempt ran past its `timeout` of {format_duration(run_limit.seconds)}."
        reason = Reason("timeout", message, "Raise `timeout`, or give the job more executors.")
        yield _deadline(attempt.started_at, run_limit, reason)
    if attempt.starved and attempt.starved_since:
        limit = timeouts.for_executors(attempt.starved, on_spot=attempt.on_spot)
        summary = (
            f"Spot nodes had no room for an executor for {format_duration(limit.seconds)}."
            if limit.blame is Blame.NO_SPOT
            else f"No executor started within `startTimeout` ({format_duration(limit.seconds)})."
        )
        yield _deadline(attempt.starved_since, limit, _gave_up(summary, job))


def _timeouts(attempt: AttemptRecord, config: Config) -> Timeouts:
    if attempt.start_timeout is None or attempt.spot_fallback_after is None:
        return Timeouts(config.start_timeout, config.spot_fallback_after, attempt.timeout)
    return Timeouts(attempt.start_timeout, attempt.spot_fallback_after, attempt.timeout)


def _deadline(start: datetime, limit: TimeLimit, reason: Reason) -> Deadline:
    return Deadline(start + timedelta(seconds=limit.seconds), limit.blame, reason)


def _gave_up(summary: str, job: JobRecord) -> Reason:
    """Put the summary before the job's stall, whose code and remedy say more than a timeout's."""
    if job.reason:
        return job.reason.with_text(before=f"{summary} ")
    return Reason("start_timeout", summary, "Run `berth doctor`, or raise `startTimeout`.")
