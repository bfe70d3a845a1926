"""The queries that read jobs. All but the counts seek in an index, however long the queue is."""

from __future__ import annotations

import functools
from typing import Any

import sqlalchemy as sa

from orchestrator.status import State
from orchestrator.store.rows import JOBS, select_jobs
from orchestrator.store.schema import counters, events, jobs, specs

EVENTS_A_PAGE = 500

_IS_QUEUED = jobs.c.state == State.QUEUED.value
_IN_QUEUE = jobs.c.queue == sa.bindparam("queue")
_MOMENT = sa.bindparam("moment", type_=sa.Double)
_LIMIT = sa.bindparam("limit", type_=sa.Integer)
# The sum keeps the planner off that column's index.
_IS_DUE = jobs.c.not_before.is_(None) | (jobs.c.not_before + 0 <= _MOMENT)
_PLACE = sa.tuple_(
    sa.bindparam("rank", type_=sa.BigInteger), sa.bindparam("number", type_=sa.BigInteger)
)

BY_ID = select_jobs(JOBS.where(jobs.c.id == sa.bindparam("id")))
OPEN = select_jobs(JOBS.where(jobs.c.is_open == sa.true()))
DUE = select_jobs(
    JOBS.where(_IS_QUEUED, _IN_QUEUE, _IS_DUE, jobs.c.is_parked == sa.false())
    .order_by(jobs.c.rank, jobs.c.number)
    .limit(_LIMIT)
)
AHEAD = sa.select(sa.func.count()).where(
    _IS_QUEUED, _IN_QUEUE, sa.tuple_(jobs.c.rank, jobs.c.number) < _PLACE
)
NEXT_QUEUE = sa.select(sa.func.min(jobs.c.queue)).where(
    _IS_QUEUED, jobs.c.queue > sa.bindparam("after")
)
NEXT_RETRY = sa.select(sa.func.min(jobs.c.not_before)).where(jobs.c.not_before > _MOMENT)
UNFINISHED = (
    sa.select(jobs.c.state, jobs.c.queue, sa.func.count())
    .where(jobs.c.state.in_([state.value for state in State if not state.is_final]))
    .group_by(jobs.c.state, jobs.c.queue)
)

BY_IDEMPOTENCY_KEY = (
    sa.select(jobs.c.id, specs.c.spec)
    .join(specs, specs.c.job == jobs.c.number)
    .where(specs.c.idempotency_key == sa.bindparam("key"))
)
SPECS = sa.select(specs.c.job, specs.c.spec).where(
    specs.c.job.in_(sa.bindparam("numbers", expanding=True))
)

EVENTS = (
    sa.select(events.c.id, events.c.is_final, events.c.data)
    .where(events.c.id > sa.bindparam("after"))
    .order_by(events.c.id)
    .limit(EVENTS_A_PAGE)
)
EVENTS_OF_JOB = EVENTS.where(events.c.job == sa.bindparam("job"))
LAST_EVENT = sa.select(counters.c.last_event)


@functools.cache
def newest(states: frozenset[State], *, by_queue: bool) -> sa.Select[*tuple[Any, ...]]:
    """Select a page of jobs: the newest of each state, then the newest of those, to sort few."""
    numbers = sa.select(jobs.c.number).where(jobs.c.number < sa.bindparam("before"))
    numbers = numbers.order_by(jobs.c.number.desc()).limit(_LIMIT)
    if states or by_queue:
        numbers = numbers.where(_IN_QUEUE) if by_queue else numbers
        each = (numbers.where(jobs.c.state == state.value) for state in states or State)
        found = sa.union_all(*(part.subquery().select() for part in each)).subquery()
        numbers = found.select().order_by(found.c.number.desc()).limit(_LIMIT)
    return select_jobs(JOBS.where(jobs.c.number.in_(numbers)))
