"""Writes the rows by which jobs are found: their terms, and the times of their blocks."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.access.redaction import Redactor, shown_arguments
from orchestrator.records import JobRecord
from orchestrator.spec import Config, Job
from orchestrator.store import deleting, rows
from orchestrator.store.database import Database, Rows, Transaction
from orchestrator.store.schema import job_blocks, job_terms, jobs, specs

BLOCK_JOBS = 256
LONGEST_TERM = 400  # In characters. A row of a PostgreSQL index holds about 2,700 bytes.
NAME = "name:"

_JOBS_AT_ONCE = 500
_INSERT_TERM = sa.text("INSERT INTO job_terms VALUES (:term, :job) ON CONFLICT DO NOTHING")
_DELETE_TERM = job_terms.delete().where(
    job_terms.c.term == sa.bindparam("term"), job_terms.c.job == sa.bindparam("job")
)
_WIDEN_BLOCK = sa.text("""
    INSERT INTO job_blocks AS old VALUES (:block, :earliest, :latest)
    ON CONFLICT (block) DO UPDATE SET
    earliest = CASE WHEN excluded.earliest < old.earliest THEN excluded.earliest
        ELSE old.earliest END,
    latest = CASE WHEN excluded.latest > old.latest THEN excluded.latest ELSE old.latest END
""")
_FIRST_JOB = sa.select(sa.func.min(jobs.c.number)).scalar_subquery()
_DELETE_EMPTY_BLOCKS = job_blocks.delete().where(
    (job_blocks.c.block + 1) * BLOCK_JOBS <= _FIRST_JOB
)
_UNINDEXED = (
    sa.select(jobs.c.number, deleting.row_size(specs))
    .outerjoin(specs, specs.c.job == jobs.c.number)
    .where(jobs.c.summary.is_(None))
    .order_by(jobs.c.number.desc())
    .limit(_JOBS_AT_ONCE)
)
_IS_CHOSEN = jobs.c.number.in_(sa.bindparam("numbers", expanding=True))
_WITH_SPECS = (
    sa.select(jobs.c.status, specs.c.spec)
    .outerjoin(specs, specs.c.job == jobs.c.number)
    .where(_IS_CHOSEN)
)
_SUMMARIES = sa.select(jobs.c.number, jobs.c.status, jobs.c.summary).where(_IS_CHOSEN)
_DELETE_JOBS = jobs.delete().where(_IS_CHOSEN)
_UPDATE_JOB = jobs.update().where(jobs.c.number == sa.bindparam("of"))


def terms_of(name: str | None, user: str | None, labels: Iterable[tuple[str, str]]) -> list[str]:
    """Return the terms of a job, or those that a job must have to match a filter."""
    texts = [f"label:{key}={value}" for key, value in labels]
    texts += [f"{kind}{text}" for kind, text in ((NAME, name), ("user:", user)) if text]
    return [_shortened(text) for text in dict.fromkeys(texts)]


async def add_jobs(transaction: Transaction, added: Sequence[JobRecord]) -> None:
    terms = [row for it in added for row in _term_rows(it.number, it.name, it.user, it.labels)]
    await transaction.run_for_each(_INSERT_TERM, terms)
    times_by_block: dict[int, list[float]] = {}
    for job in added:
        times_by_block.setdefault(job.number // BLOCK_JOBS, []).append(job.submitted_at.timestamp())
    for block, times in sorted(times_by_block.items()):
        await transaction.run(_WIDEN_BLOCK, block=block, earliest=min(times), latest=max(times))


async def delete_jobs(transaction: Transaction, numbers: Sequence[int]) -> None:
    """Delete the rows of these jobs, and those by which they are found."""
    terms: list[dict[str, Any]] = []
    for number, status, summary in await transaction.run(_SUMMARIES, numbers=numbers):
        job, labels = orjson.loads(status), orjson.loads(summary or "{}").get("labels", {})
        terms += _term_rows(number, job["name"], job["user"], labels)
    await transaction.run_for_each(_DELETE_TERM, terms)
    await transaction.run(_DELETE_JOBS, numbers=numbers)
    await transaction.run(_DELETE_EMPTY_BLOCKS)


async def index_older_jobs(database: Database) -> bool:
    """Index some of the jobs that an older Berth stored, newest first. Return True if more remain.

    Several servers may do so at once.
    """
    if not (unindexed := await database.rows(_UNINDEXED)):
        return False
    database.require_room()
    numbers = [number for number, _ in deleting.within_one_step(unindexed)]
    found = await database.rows(_WITH_SPECS, numbers=numbers)
    records = await asyncio.to_thread(_summarised, found)
    changed = [{"of": job.number, **rows.searched_columns(job)} for job in records]
    async with database.writing() as transaction:
        await transaction.run(rows.LOCK_COUNTERS)  # Or this and a writer could deadlock.
        await transaction.run_for_each(_UPDATE_JOB, changed)
        await add_jobs(transaction, records)
    return len(numbers) < len(unindexed) or len(unindexed) == _JOBS_AT_ONCE


def _summarised(found: Rows) -> list[JobRecord]:
    """Return each job with its arguments and its own labels. Those of its config are not known."""
    records, config = [], Config()
    for status, spec in found:
        record = JobRecord.model_validate_json(status)
        with contextlib.suppress(ValueError):  # A job whose spec is unreadable has neither.
            job = Job.model_validate(orjson.loads(spec or ""))
            labels: dict[str, str] = {}
            for scope in (job, job.driver):
                labels |= scope.pod_template.get("metadata", {}).get("labels", {}) | scope.labels
            args = shown_arguments(job.args, Redactor.for_settings(config, job, {}))
            record = record.model_copy(update={"labels": labels, "private_args": args})
        records.append(record)
    return records


def _term_rows(
    number: int, name: str, user: str | None, labels: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    return ({"term": term, "job": number} for term in terms_of(name, user, labels.items()))


def _shortened(term: str) -> str:
    if len(term) <= LONGEST_TERM:
        return term
    return term[:LONGEST_TERM] + hashlib.sha256(term.encode()).hexdigest()
