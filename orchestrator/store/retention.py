"""Deletes expired logs, jobs, slots and bundles, in small transactions between other writes.

A job or a bundle is marked before any part of it goes, and from then on no reader finds it. If the
server stops halfway, the next pass finds the mark and carries on. A log goes from its start, so
what is left of it is served as any log that has lost its oldest output.
"""

from __future__ import annotations

from datetime import datetime

import sqlalchemy as sa

from orchestrator.spec.config import Retention
from orchestrator.store import deleting, indexing
from orchestrator.store.bundles import INCOMPLETE
from orchestrator.store.database import Database
from orchestrator.store.deleting import Condition, delete_in_steps
from orchestrator.store.rows import BEING_DELETED
from orchestrator.store.schema import (
    attempts,
    bundle_chunks,
    bundles,
    events,
    executor_logs,
    jobs,
    logs,
    plans,
    schedules,
    slot_events,
    slots,
    specs,
    usage,
)

_JOBS_AT_ONCE = 200
OLD_SLOTS_KEPT = 1000  # Of each schedule, so that a monthly one has a history too.
_LOG_KEYS = (logs.c.job, logs.c.stop), (executor_logs.c.job, executor_logs.c.number)
_KEYS_OF_A_JOB = (
    *_LOG_KEYS,
    (usage.c.job, usage.c.attempt),
    (events.c.job, events.c.id),
    (plans.c.job, plans.c.attempt),
    (attempts.c.job, attempts.c.number),
)


async def delete_expired(database: Database, keep: Retention, moment: datetime) -> None:
    now = moment.timestamp()
    await _delete_jobs(database, now - keep.jobs)
    for key in _LOG_KEYS:
        await _delete_logs(database, key, now - keep.logs)
    await _delete_slots(database, now - keep.jobs)
    await _delete_bundles(database, now - keep.bundles)


def has_ended_before(time: float | sa.BindParameter[float]) -> Condition:
    return (jobs.c.finished_at < time) & (jobs.c.is_open == sa.false())


async def _delete_jobs(database: Database, ended_before: float) -> None:
    size = deleting.row_size(jobs) + deleting.row_size(specs)
    expired = (
        sa.select(jobs.c.number, size)
        .outerjoin(specs, specs.c.job == jobs.c.number)
        .where(has_ended_before(ended_before))
        .order_by(jobs.c.finished_at)
        .limit(_JOBS_AT_ONCE)
    )
    while found := await database.rows(expired):
        numbers = [number for number, _ in deleting.within_one_step(found)]
        async with database.writing() as transaction:
            mark = jobs.update().values(finished_at=BEING_DELETED, is_hidden=sa.true())
            await transaction.run(mark.where(jobs.c.number.in_(numbers)))
            # The idempotency key goes with the mark, as it would name a job that no one can find.
            await transaction.run(specs.delete().where(specs.c.job.in_(numbers)))
        for key in _KEYS_OF_A_JOB:
            await delete_in_steps(database, key, key[0].in_(numbers))
        async with database.writing() as transaction:
            await indexing.delete_jobs(transaction, numbers)


async def _delete_logs(database: Database, key: deleting.Key, ended_before: float) -> None:
    has_log = sa.exists().where(key[0] == jobs.c.number)
    expired = sa.select(jobs.c.number).where(has_ended_before(ended_before), has_log)
    while found := await database.rows(expired.limit(_JOBS_AT_ONCE)):
        await delete_in_steps(database, key, key[0].in_([number for (number,) in found]))


async def _delete_slots(database: Database, recorded_before: float) -> None:
    is_old = slots.c.recorded_at < recorded_before
    is_kept = slots.c.schedule.in_(sa.select(schedules.c.id))
    for (deleted,) in await database.rows(sa.select(slots.c.schedule).where(~is_kept).distinct()):
        await _delete_oldest_slots(database, slots.c.schedule == deleted, kept=0)
    crowded = sa.select(slots.c.schedule).where(is_old).group_by(slots.c.schedule)
    for (schedule,) in await database.rows(crowded.having(sa.func.count() > OLD_SLOTS_KEPT)):
        await _delete_oldest_slots(
            database, (slots.c.schedule == schedule) & is_old, OLD_SLOTS_KEPT
        )
    expired = sa.select(slot_events.c.id).where(slot_events.c.time < recorded_before)
    some = slot_events.delete().where(slot_events.c.id.in_(expired.limit(deleting.STEP_ROWS)))
    while await database.rows(expired.limit(1)):
        await database.write(some)


async def _delete_oldest_slots(database: Database, chosen: Condition, kept: int) -> None:
    """Delete the chosen slots, which are one schedule's, apart from the newest."""
    newest_first = sa.select(slots.c.slot).where(chosen).order_by(slots.c.slot.desc())
    while found := await database.rows(newest_first.offset(kept).limit(deleting.STEP_ROWS)):
        span = slots.c.slot.between(found[-1][0], found[0][0])
        await database.write(slots.delete().where(chosen, span))


async def _delete_bundles(database: Database, uploaded_before: float) -> None:
    is_used = sa.or_(
        *(sa.exists().where(it.c.bundle == bundles.c.digest) for it in (specs, schedules))
    )
    is_expired = (bundles.c.uploaded_at < uploaded_before) & ~is_used
    while found := await database.rows(sa.select(bundles.c.digest).where(is_expired).limit(1)):
        await _delete_bundle(database, found[0][0], is_expired)


async def _delete_bundle(database: Database, digest: str, is_expired: Condition) -> None:
    """Delete a bundle, unless an upload of it begins meanwhile. That puts back what has gone."""
    is_chosen = (bundles.c.digest == digest) & is_expired
    # Every step marks it again, which locks its row against an upload on another server.
    mark = bundles.update().where(is_chosen).values(size=INCOMPLETE, files="[]")
    key = bundle_chunks.c.digest, bundle_chunks.c.number
    async for step in deleting.steps(database, key, bundle_chunks.c.digest == digest):
        async with database.writing() as transaction:
            if not await transaction.run(mark.returning(bundles.c.digest)):
                return
            await transaction.run(step)
    await database.write(bundles.delete().where(is_chosen))
