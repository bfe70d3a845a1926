"""Reads the unfinished jobs of schedules, in the order in which they take turns."""

from __future__ import annotations

import sqlalchemy as sa

from orchestrator.records import TURN
from orchestrator.status import State
from orchestrator.store.database import Database
from orchestrator.store.queries import IS_UNFINISHED
from orchestrator.store.schema import jobs

_OF_SCHEDULE = jobs.c.schedule == sa.bindparam("named")
_IS_WAITING = (jobs.c.state == State.QUEUED.value) & (jobs.c.waits_for == TURN)
# One that has had its turn comes first. Tonight's run does not wait for the rest of a backfill.
_IN_TURN = (
    sa.select(jobs.c.id)
    .where(IS_UNFINISHED)
    .order_by(jobs.c.waits_for == TURN, jobs.c.is_backfill, jobs.c.number)
)
_FIRST = _IN_TURN.where(_OF_SCHEDULE).limit(1)
_NOT_BACKFILLS = _IN_TURN.where(_OF_SCHEDULE, jobs.c.is_backfill == sa.false())
_WAITING = sa.select(jobs.c.id).where(_OF_SCHEDULE, _IS_WAITING)

_with_waiting = sa.select(jobs.c.schedule).where(_IS_WAITING).distinct().subquery()
_first_of_it = _IN_TURN.where(jobs.c.schedule == _with_waiting.c.schedule).limit(1)
_firsts = sa.select(_first_of_it.correlate(_with_waiting).scalar_subquery()).select_from(
    _with_waiting
)
_first = jobs.alias()
_WHOSE_TURN = sa.select(_first.c.id).where(_first.c.id.in_(_firsts), _first.c.waits_for == TURN)


class Turns:
    """Each method returns ids of jobs, and takes a schedule's name."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def list_whose_turn_it_is(self) -> list[str]:
        """Return the first waiting job of each schedule whose other jobs all wait too."""
        return [job_id for (job_id,) in await self._database.rows(_WHOSE_TURN)]

    async def first_of(self, schedule: str) -> str | None:
        return next((it for (it,) in await self._database.rows(_FIRST, named=schedule)), None)

    async def list_waiting(self, schedule: str) -> list[str]:
        return [job_id for (job_id,) in await self._database.rows(_WAITING, named=schedule)]

    async def list_overlapping(self, schedule: str) -> list[str]:
        """Return the unfinished jobs that `overlap` applies to, which are all but backfills."""
        return [job_id for (job_id,) in await self._database.rows(_NOT_BACKFILLS, named=schedule)]
