"""Reads the queued jobs in admission's order. Every query seeks in an index, however many wait."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from orchestrator.records import NO_LINE, PREDECESSORS, JobRecord
from orchestrator.status import State
from orchestrator.store import rows
from orchestrator.store.database import Database
from orchestrator.store.schema import jobs

_IS_QUEUED = jobs.c.state == State.QUEUED.value
_IS_RUNNABLE = jobs.c.is_parked == sa.false()
_IN_QUEUE = jobs.c.queue == sa.bindparam("queue")
_MOMENT = sa.bindparam("moment", type_=sa.Double)
# The `+ 0` keeps the planner off the index of `not_before`.
_IS_DUE = jobs.c.not_before.is_(None) | (jobs.c.not_before + 0 <= _MOMENT)
_PLACE = sa.tuple_(
    sa.bindparam("rank", type_=sa.BigInteger), sa.bindparam("number", type_=sa.BigInteger)
)

_DUE = (
    sa.select(jobs.c.rank, jobs.c.number, jobs.c.id, jobs.c.waits_for, jobs.c.status)
    .where(_IS_QUEUED, jobs.c.waits_for == sa.bindparam("line"), _IN_QUEUE, _IS_DUE, _IS_RUNNABLE)
    .order_by(jobs.c.rank, jobs.c.number)
    .limit(sa.bindparam("limit", type_=sa.Integer))
)
_NEXT_QUEUE = sa.select(sa.func.min(jobs.c.queue)).where(
    _IS_QUEUED, jobs.c.queue > sa.bindparam("after")
)
_NEXT_LINE = (
    sa.select(jobs.c.waits_for, jobs.c.queue)
    .where(_IS_QUEUED, jobs.c.waits_for > sa.bindparam("after"))
    .order_by(jobs.c.waits_for, jobs.c.queue)
    .limit(1)
)
_REPLACING = rows.select_jobs(
    rows.JOBS.where(_IS_QUEUED, jobs.c.waits_for == PREDECESSORS, _IS_RUNNABLE)
)
_AHEAD = sa.select(sa.func.count()).where(
    _IS_QUEUED, _IN_QUEUE, sa.tuple_(jobs.c.rank, jobs.c.number) < _PLACE
)
_NEXT_RETRY = sa.select(sa.func.min(jobs.c.not_before)).where(jobs.c.not_before > _MOMENT)


class DueJob(NamedTuple):
    """A queued job, whose record has not been read. These sort in admission's order."""

    rank: int
    number: int
    id: str
    line: str
    status: str  # Unparsed. While it is the same, so is the record.


class Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def list_queues(self) -> list[str]:
        """Return the queues that hold jobs."""
        names = [""]
        while name := (await self._database.rows(_NEXT_QUEUE, after=names[-1]))[0][0]:
            names.append(name)
        return names[1:]

    async def list_lines(self) -> dict[str, str]:
        """Return the queue of each line that jobs are set aside in, by the line's key."""
        queue_by_line, after = {}, ""
        while found := await self._database.rows(_NEXT_LINE, after=after):
            after, queue_by_line[found[0][0]] = found[0]
        return {line: queue for line, queue in queue_by_line.items() if line not in NO_LINE}

    async def list_due(
        self, queue: str, limit: int, moment: datetime, *, line: str = ""
    ) -> list[DueJob]:
        """Return the first jobs of a line, or of those in none, that could start now."""
        where = {"queue": queue, "line": line, "moment": moment.timestamp()}
        return [DueJob(*row) for row in await self._database.rows(_DUE, limit=limit, **where)]

    async def list_replacing(self) -> list[JobRecord]:
        """Return the jobs that wait for their predecessors to end, newest first."""
        found = rows.to_records(await self._database.rows(_REPLACING))
        return sorted(found, key=lambda job: -job.number)

    async def position_of(self, job: JobRecord) -> int:
        place = {"queue": job.queue, "rank": -job.effective_priority, "number": job.number}
        return int((await self._database.rows(_AHEAD, **place))[0][0]) + 1

    async def next_retry_time(self, moment: datetime) -> datetime | None:
        ((due,),) = await self._database.rows(_NEXT_RETRY, moment=moment.timestamp())
        return datetime.fromtimestamp(due, UTC) if due else None
