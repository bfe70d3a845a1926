"""Finds jobs as Livy's clients do: by number, by name, and by their place in the list."""

from __future__ import annotations

from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.records import JobRecord
from orchestrator.store import rows
from orchestrator.store.database import Database
from orchestrator.store.schema import jobs

_NAMESAKES = 100


class Catalogue:
    """`without` is a warning: the jobs that carry it are passed over."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def numbered(self, number: int) -> JobRecord | None:
        return next(iter(await self._select(rows.JOBS.where(jobs.c.number == number))), None)

    async def named(self, name: str, *, without: str) -> list[JobRecord]:
        """Return the latest jobs of that name, oldest first. No index holds names."""
        query = rows.JOBS.where(_holds(name), ~_holds(without))
        found = await self._select(query.order_by(jobs.c.number.desc()).limit(_NAMESAKES))
        return [job for job in found if job.name == name]

    async def count(self, *, without: str) -> int:
        query = sa.select(sa.func.count()).select_from(jobs).where(~_holds(without))
        return int((await self._database.rows(query))[0][0])

    async def page(self, limit: int, *, skip: int, after: int, without: str) -> list[JobRecord]:
        """Return jobs, oldest first, from `skip` places past the job numbered `after`."""
        query = rows.JOBS.where(jobs.c.number > after, ~_holds(without))
        return await self._select(query.order_by(jobs.c.number).offset(skip).limit(limit))

    async def _select(self, query: sa.Select[*tuple[Any, ...]]) -> list[JobRecord]:
        found = rows.to_records(await self._database.rows(rows.select_jobs(query)))
        return sorted(found, key=lambda job: job.number)


def _holds(text: str) -> sa.ColumnElement[bool]:
    """Select the jobs whose record has the text as one of its values."""
    return jobs.c.status.contains(orjson.dumps(text).decode(), autoescape=True)
