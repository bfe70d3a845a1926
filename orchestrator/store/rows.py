"""Converts between job records and the rows that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.records import AttemptRecord, JobRecord
from orchestrator.store.schema import attempts, counters, jobs
from orchestrator.store.statements import Query

# A streaming job may be retried for years. Its older attempts stay in the events.
ATTEMPTS_SHOWN = 20
# As its `finished_at`, while retention deletes a job. No query for records finds such a job.
BEING_DELETED = 0.0

_SUMMARY = {"labels", "private_args"}
_NOT_IN_STATUS = {"attempts", "args", "waits_for", *_SUMMARY}


def select_jobs(chosen: Query) -> Query:
    """Join rows of `jobs` with their attempts, in one statement so that the two are consistent."""
    job = chosen.subquery()
    recent = attempts.c.number > job.c.last_attempt - ATTEMPTS_SHOWN
    joined = job.outerjoin(attempts, (attempts.c.job == job.c.number) & recent)
    own = job.c.number, job.c.status, job.c.summary, job.c.waits_for
    return sa.select(*own, attempts.c.status).select_from(joined)


def to_records(rows: Iterable[Sequence[Any]]) -> list[JobRecord]:
    found: dict[int, dict[str, Any]] = {}
    for number, status, summary, waits_for, attempt in rows:
        if number not in found:
            content = orjson.loads(status) | orjson.loads(summary or "{}")
            found[number] = content | {"waitsFor": waits_for, "attempts": []}
        if attempt:
            found[number]["attempts"].append(orjson.loads(attempt))
    for content in found.values():
        content["attempts"].sort(key=lambda attempt: attempt["number"])
    return [JobRecord.model_validate(content) for content in found.values()]


def job_row(job: JobRecord) -> dict[str, Any]:
    fixed = {"number": job.number, "id": job.id, "name": job.name, "queue": job.queue}
    fixed |= {"schedule": job.schedule, "is_backfill": job.trigger in ("backfill", "rerun")}
    return fixed | searched_columns(job) | mutable_columns(job)


def searched_columns(job: JobRecord) -> dict[str, Any]:
    summary = job.model_dump_json(include=_SUMMARY)
    return {"submitted_at": job.submitted_at.timestamp(), "summary": summary}


def mutable_columns(job: JobRecord) -> dict[str, Any]:
    return {
        "state": job.state.value,
        "rank": -job.effective_priority,
        "waits_for": job.waits_for,
        "is_open": job.is_open,
        "is_hidden": job.is_hidden,
        "is_parked": job.is_parked,
        "not_before": _seconds(job.not_before),
        "finished_at": _seconds(job.finished_at),
        "last_attempt": job.attempt.number if job.attempts else 0,
        "status": job.model_dump_json(exclude=_NOT_IN_STATUS),
    }


def attempt_row(job: JobRecord, attempt: AttemptRecord) -> dict[str, Any]:
    return {"job": job.number, "number": attempt.number, "status": attempt.model_dump_json()}


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


IS_KEPT = jobs.c.finished_at.is_distinct_from(sa.literal_column(str(BEING_DELETED)))
JOBS = sa.select(
    jobs.c.number, jobs.c.last_attempt, jobs.c.status, jobs.c.summary, jobs.c.waits_for
).where(IS_KEPT)
LOCK_COUNTERS = sa.select(
    counters.c.epoch, counters.c.last_job, counters.c.last_event, counters.c.queued
).with_for_update()
