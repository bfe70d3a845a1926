"""Finds jobs as Livy's clients do: by number, by name, and by their place in the list."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from orchestrator.records import JobRecord
from orchestrator.store import rows
from orchestrator.store.database import Database
from orchestrator.store.schema import jobs
from orchestrator.store.statements import Statement

_MOST_OF_ONE_NAME = 100
_IS_SHOWN = jobs.c.is_hidden == sa.false()
_NUMBERED = rows.select_jobs(rows.JOBS.where(jobs.c.number == sa.bindparam("number")))
_NAMED = rows.select_jobs(
    rows.JOBS.where(jobs.c.name == sa.bindparam("name"), _IS_SHOWN)
    .order_by(jobs.c.number.desc())
    .limit(_MOST_OF_ONE_NAME)
)
_COUNT = sa.select(sa.func.count()).select_from(jobs).where(_IS_SHOWN)
_PAGE = rows.select_jobs(
    rows.JOBS.where(jobs.c.number > sa.bindparam("after"), _IS_SHOWN)
    .order_by(jobs.c.number)
    .offset(sa.bindparam("skip"))
    .limit(sa.bindparam("limit"))
)


class LivyIndex:
    """Looks up jobs for Livy's routes. A deleted batch is found only by its number."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def find_by_number(self, number: int) -> JobRecord | None:
        return next(iter(await self._select(_NUMBERED, number=number)), None)

    async def find_by_name(self, name: str) -> list[JobRecord]:
        """Return the latest jobs of that name, oldest first."""
        return await self._select(_NAMED, name=name)

    async def count(self) -> int:
        return int((await self._database.rows(_COUNT))[0][0])

    async def list_jobs(self, limit: int, *, skip: int, after: int) -> list[JobRecord]:
        """Return jobs, oldest first, from `skip` places past the job numbered `after`."""
        return await self._select(_PAGE, limit=limit, skip=skip, after=after)

    async def _select(self, query: Statement, **parameters: Any) -> list[JobRecord]:
        found = rows.to_records(await self._database.rows(query, **parameters))
        return sorted(found, key=lambda job: job.number)
