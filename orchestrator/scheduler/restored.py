"""Pure: what becomes of the unfinished jobs in a database that has been restored.

The record of such a job is out of date, and it may have run since. So nothing of it is created
until someone releases it. If its driver turns out to be running, the record was true after all.
"""

from __future__ import annotations

from datetime import datetime

from orchestrator.errors import Reason
from orchestrator.records import JobRecord
from orchestrator.status import State

CODE = "database_restored"


def hold(job: JobRecord, now: datetime) -> JobRecord:
    """Park a queued job. Have a live one's attempt followed, and never launched."""
    if job.state is State.QUEUED:
        return park(job)
    if job.state.is_final:
        return job
    attempt = job.attempt.model_copy(update={"launched_at": job.attempt.launched_at or now})
    return job.model_copy(update={"is_restored": True, "attempts": (*job.attempts[:-1], attempt)})


def is_in_doubt(job: JobRecord) -> bool:
    """Tell whether the attempt has failed for want of a driver that may never have been created."""
    return job.is_restored and job.attempt.state is State.FAILED and not job.attempt.started_at


def park(job: JobRecord) -> JobRecord:
    """Have the job wait in its queue until it is released."""
    reason = Reason(
        CODE,
        "The database has gone back to an earlier state, and this job may have run since.",
        f"Check its output. Then run it with `berth release {job.id}`, or cancel it.",
    )
    parked = {"state": State.QUEUED, "is_parked": True, "is_restored": True, "reason": reason}
    cleared = dict.fromkeys(("cluster", "executors", "held_by_config"))
    return job.model_copy(update=parked | cleared)


def release(job: JobRecord) -> JobRecord:
    if not (job.is_restored and job.state is State.QUEUED):
        return job
    return job.model_copy(update={"is_parked": False, "is_restored": False, "reason": None})
