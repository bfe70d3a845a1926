"""Looks up attempts in a database of any schema, and changes nothing in it."""

from __future__ import annotations

from collections.abc import Sequence

import sqlalchemy as sa

from orchestrator.store.schema import jobs
from orchestrator.store.store import open_database

_IDS_AT_ONCE = 1000
_LAST_ATTEMPTS = sa.select(jobs.c.id, jobs.c.last_attempt).where(
    jobs.c.id.in_(sa.bindparam("ids", expanding=True))
)


async def last_attempts(url: str, job_ids: Sequence[str]) -> dict[str, int]:
    """Return the number of each known job's last attempt, which is 0 if it has had none."""
    found: dict[str, int] = {}
    async with open_database(url, as_server=False, as_is=True) as database:
        for start in range(0, len(job_ids), _IDS_AT_ONCE):
            rows = await database.rows(_LAST_ATTEMPTS, ids=job_ids[start : start + _IDS_AT_ONCE])
            found |= {row[0]: row[1] for row in rows}
    return found
