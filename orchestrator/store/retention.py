"""Deletes expired logs, jobs and bundles, in small transactions that let other writes through."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from orchestrator.spec.config import Retention
from orchestrator.store.database import Database
from orchestrator.store.schema import (
    attempts,
    bundle_chunks,
    bundles,
    events,
    jobs,
    logs,
    plans,
    specs,
)

_BATCH = 200


async def delete_expired(database: Database, keep: Retention, moment: datetime) -> None:
    def ended(seconds: float) -> sa.Select[int]:
        is_old = jobs.c.finished_at < moment.timestamp() - seconds
        return sa.select(jobs.c.number).where(is_old, jobs.c.is_open == sa.false()).limit(_BATCH)

    has_log = sa.exists().where(logs.c.job == jobs.c.number)
    await _delete(database, ended(keep.logs).where(has_log), logs.c.job)
    columns = logs.c.job, events.c.job, plans.c.job, attempts.c.job, specs.c.job, jobs.c.number
    await _delete(database, ended(keep.jobs), *columns)
    is_used = sa.exists().where(specs.c.bundle == bundles.c.digest)
    is_old = bundles.c.uploaded_at < moment.timestamp() - keep.bundles
    unused = sa.select(bundles.c.digest).where(is_old, ~is_used).limit(1)
    await _delete(database, unused, bundles.c.digest, bundle_chunks.c.digest)


async def _delete(database: Database, chosen: sa.Select[Any], *columns: sa.Column[Any]) -> None:
    while await database.rows(chosen):
        async with database.writing() as transaction:
            keys = [key for (key,) in await transaction.run(chosen)]
            for column in columns:
                await transaction.run(column.table.delete().where(column.in_(keys)))
