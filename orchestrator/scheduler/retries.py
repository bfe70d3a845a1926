"""Decides, by its cause, whether a failed attempt is followed by another."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from orchestrator.errors import Reason
from orchestrator.records import JobRecord
from orchestrator.spec.values import spell_seconds
from simulator.rules.retries import Blame

# Failures that aren't the job's own have budgets of their own.
BUDGETS = {Blame.DISRUPTION: 5, Blame.NO_ROOM: 3, Blame.NO_SPOT: 1, Blame.PLATFORM: 0}
RECLAIMS_BEFORE_FALLBACK = 3
LONGEST_DELAY = 300.0
_AFTER_RUNNING = (Blame.JOB, Blame.DISRUPTION)
_HEALTHY_RUN = timedelta(minutes=10)  # After one, a streaming job's backoff starts afresh.


def is_due(job: JobRecord) -> bool:
    if (blame := job.attempt.blame) is None:
        return False
    if job.retries is None and blame in _AFTER_RUNNING:
        return True
    return job.failures.get(blame, 0) < BUDGETS.get(blame, job.retries or 0)


def final_reason(job: JobRecord) -> Reason | None:
    reason, blame = job.attempt.reason, job.attempt.blame
    if reason and blame and (budget := BUDGETS.get(blame)):
        summary = f"This has ended {budget + 1} attempts, so Berth gave up."
        return replace(reason, message=f"{reason.message} {summary}")
    return reason


def requeued(job: JobRecord, now: datetime) -> dict[str, Any]:
    """Return the fields that change as the job goes back to the queue."""
    attempt = job.attempt
    assert attempt.blame
    assert attempt.reason
    ran_well = attempt.started_at is not None and now - attempt.started_at > _HEALTHY_RUN
    ran_well = ran_well and attempt.blame in _AFTER_RUNNING  # Waiting for executors is not running.
    in_a_row = 0 if ran_well else job.failures_in_a_row
    delay = min(job.retry_delay * 2 ** min(in_a_row, 20), max(LONGEST_DELAY, job.retry_delay))
    reclaimed = job.reclaimed + (attempt.reclaimed if attempt.on_spot else 0)
    falls_back = attempt.on_spot and (
        attempt.blame is Blame.NO_SPOT or reclaimed >= RECLAIMS_BEFORE_FALLBACK
    )
    code, plan = attempt.reason.code, f"Berth tries again in {spell_seconds(delay)}"
    if falls_back:
        code, plan = "spot_fallback", f"{plan}, on demand instead of on spot nodes"
        if attempt.blame is not Blame.NO_SPOT:
            plan += f", which have been reclaimed from {reclaimed} executors"
    message = f"Attempt {attempt.number} failed, and {plan}. {attempt.reason.message}"
    return {
        "reason": Reason(code, message, attempt.reason.remedy),
        "not_before": now + timedelta(seconds=delay),
        "failures": {**job.failures, attempt.blame: job.failures.get(attempt.blame, 0) + 1},
        "failures_in_a_row": in_a_row + 1,
        "reclaimed": reclaimed,
        "on_demand": job.on_demand or falls_back,
    }
