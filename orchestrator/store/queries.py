"""The queries that read jobs and events."""

from __future__ import annotations

import sqlalchemy as sa

from orchestrator.status import UNFINISHED_STATES
from orchestrator.store.rows import JOBS, select_jobs
from orchestrator.store.schema import counters, events, jobs, specs

EVENTS_A_PAGE = 500

BY_ID = select_jobs(JOBS.where(jobs.c.id == sa.bindparam("id")))
OPEN = select_jobs(JOBS.where(jobs.c.is_open == sa.true()))
BY_IDS = select_jobs(JOBS.where(jobs.c.id.in_(sa.bindparam("ids", expanding=True))))
IS_UNFINISHED = jobs.c.state.in_([state.value for state in UNFINISHED_STATES])
UNFINISHED = (
    sa.select(jobs.c.state, jobs.c.queue, sa.func.count())
    .where(IS_UNFINISHED)
    .group_by(jobs.c.state, jobs.c.queue)
)
# It does without terms, which a job that has been running since before an upgrade may still lack.
UNFINISHED_NAMESAKES = select_jobs(
    JOBS.where(
        jobs.c.queue == sa.bindparam("queue"),
        IS_UNFINISHED,
        jobs.c.number < sa.bindparam("before"),
        jobs.c.name == sa.bindparam("name"),
    )
)

BY_IDEMPOTENCY_KEY = (
    sa.select(jobs.c.id, specs.c.spec)
    .join(specs, specs.c.job == jobs.c.number)
    .where(specs.c.idempotency_key == sa.bindparam("key"))
)
RELEASE_IDEMPOTENCY_KEY = (
    specs.update().where(specs.c.job == sa.bindparam("of")).values(idempotency_key=sa.null())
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
