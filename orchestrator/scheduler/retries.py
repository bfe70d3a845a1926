"""Pure: applies the shared retry rules to a job's record, and words the outcome."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from orchestrator.errors import Reason
from orchestrator.records import JobRecord
from orchestrator.scheduler import reasons
from orchestrator.spec.parsers.values import format_duration
from simulator.rules.retries import (
    Blame,
    FailedAttempt,
    FailureHistory,
    Retry,
    RetryRules,
    next_retry,
)

_RULES = RetryRules()
_OUTCOMES = {
    Blame.CONFIG: "could not be launched",
    Blame.CLUSTER: "was given up",
    Blame.REFUSED: "was refused",
}
_IN_CASE = ", at the size that last worked, in case its smaller size was the cause"
_RESIZED = "Nothing: `sizing: auto` has changed its size, and this costs none of its `retries`."


def retry_after(job: JobRecord, now: datetime) -> Retry | None:
    """Return the retry that follows the job's concluded attempt, if one does."""
    attempt = job.attempt
    if attempt.blame is None:
        return None
    ran_for = (now - attempt.started_at).total_seconds() if attempt.started_at else 0
    return next_retry(
        FailedAttempt(
            attempt.blame, ran_for, attempt.on_spot, attempt.reclaimed, attempt.has_spot_elsewhere
        ),
        FailureHistory(job.failures, job.failures_in_a_row, job.reclaimed),
        _RULES,
        retries=job.retries,
        retry_delay=job.retry_delay,
    )


def final_reason(job: JobRecord) -> Reason | None:
    """Return the last attempt's reason, and add that Berth gave up if a budget is spent."""
    reason, blame = job.attempt.reason, job.attempt.blame
    if reason and blame and (budget := _RULES.budgets.get(blame)):
        summary = f"This has ended {budget + 1} attempts, so Berth gave up."
        return reason.with_text(after=f" {summary}")
    if reason and job.refused_by and not job.attempt.launched_at:
        latest = {
            str(it.cluster): it.reason for it in job.attempts if it.reason and not it.launched_at
        }
        codes = ", ".join(f"{name} with `{it.code}`" for name, it in latest.items())
        return reason.with_text(
            after=f"\nNo cluster would launch the job. It was refused by {codes}."
        )
    return reason


def requeued(job: JobRecord, retry: Retry, now: datetime) -> dict[str, Any]:
    """Return the fields that change as the job goes back to the queue."""
    attempt, history = job.attempt, retry.history
    assert attempt.reason
    code, next_step = attempt.reason.code, f"Berth tries again in {format_duration(retry.delay)}"
    if retry.falls_back:
        code, next_step = "spot_fallback", f"{next_step}, on demand instead of on spot nodes"
        if attempt.blame is not Blame.NO_SPOT:
            next_step += f", which have been reclaimed from {history.reclaimed} executors"
    if retry.leaves_cluster:
        code, next_step = "spot_elsewhere", f"{next_step}, on another cluster's spot nodes"
    if attempt.blame is Blame.CLUSTER:
        next_step = "the job is queued again"
    if attempt.blame is Blame.REFUSED:
        next_step = f"the job tries another cluster than {attempt.cluster}"
    if attempt.blame is Blame.SIZE:
        is_short = attempt.reason.code == "out_of_memory"
        next_step += ", with more memory for each task" if is_short else _IN_CASE
    is_spared = attempt.blame is Blame.CONFIG
    outcome = _OUTCOMES.get(attempt.blame or Blame.JOB, "failed")
    summary = f"Attempt {attempt.number} {outcome}, and {next_step}. "
    reason = replace(attempt.reason.with_text(before=summary), code=code)
    if attempt.blame is Blame.SIZE:
        reason = replace(reason, remedy=_RESIZED)
    return {
        "reason": reasons.spared(job, reason) if is_spared else reason,
        "not_before": now + timedelta(seconds=retry.delay),
        "failures": dict(history.by_blame),
        "failures_in_a_row": history.in_a_row,
        "reclaimed": history.reclaimed,
        "on_demand": job.on_demand or retry.falls_back,
        "refused_by": _refused_by(job),
        "spot_tried": (*job.spot_tried, attempt.cluster)
        if retry.leaves_cluster
        else job.spot_tried,
    }


def _refused_by(job: JobRecord) -> tuple[str, ...]:
    """Return the clusters that the next attempt avoids. A retry of the job's own avoids none."""
    if job.attempt.blame is Blame.REFUSED:
        return *job.refused_by, str(job.attempt.cluster)
    return job.refused_by if job.attempt.blame is Blame.CLUSTER else ()
