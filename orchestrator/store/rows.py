"""Converts between job records and the rows that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.records import AttemptRecord, JobRecord
from orchestrator.store.schema import attempts, jobs

# A streaming job may be retried for years. Its older attempts stay in the events.
ATTEMPTS_SHOWN = 20
# As its `finished_at`, while retention deletes a job. No query for records finds such a job.
BEING_DELETED = 0.0


def select_jobs(chosen: sa.Select[*tuple[Any, ...]]) -> sa.Select[*tuple[Any, ...]]:
    """Join rows of `jobs` with their attempts, in one statement so that the two are consistent."""
    job = chosen.subquery()
    recent = attempts.c.number > job.c.last_attempt - ATTEMPTS_SHOWN
    joined = job.outerjoin(attempts, (attempts.c.job == job.c.number) & recent)
    return sa.select(job.c.number, job.c.status, attempts.c.status).select_from(joined)


def to_records(rows: Iterable[Sequence[Any]]) -> list[JobRecord]:
    found: dict[int, dict[str, Any]] = {}
    for number, status, attempt in rows:
        if number not in found:
            found[number] = orjson.loads(status) | {"attempts": []}
        if attempt:
            found[number]["attempts"].append(orjson.loads(attempt))
    for content in found.values():
        content["attempts"].sort(key=lambda attempt: attempt["number"])
    return [JobRecord.model_validate(content) for content in found.values()]


def job_row(job: JobRecord) -> dict[str, Any]:
    fixed = {"number": job.number, "id": job.id, "name": job.name, "queue": job.queue}
    return fixed | {"rank": -job.priority} | mutable_columns(job)


def mutable_columns(job: JobRecord) -> dict[str, Any]:
    return {
        "state": job.state.value,
        "is_open": job.is_open,
        "is_hidden": job.is_hidden,
        "is_parked": job.is_parked,
        "not_before": _seconds(job.not_before),
        "finished_at": _seconds(job.finished_at),
        "last_attempt": job.attempt.number if job.attempts else 0,
        "status": job.model_dump_json(exclude={"attempts"}),
    }


def attempt_row(job: JobRecord, attempt: AttemptRecord) -> dict[str, Any]:
    return {"job": job.number, "number": attempt.number, "status": attempt.model_dump_json()}


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


JOBS = sa.select(jobs.c.number, jobs.c.last_attempt, jobs.c.status).where(
    jobs.c.finished_at.is_distinct_from(sa.literal_column(str(BEING_DELETED)))
)
