"""The two tasks that deal with a restore: noticing one, and holding its jobs."""

from __future__ import annotations

import asyncio
import contextlib

import structlog

from orchestrator.errors import Unavailable
from orchestrator.scheduler import restored
from orchestrator.scheduler.context import LeaderContext
from orchestrator.status import UNFINISHED_STATES
from orchestrator.store import JobFilter, Store
from orchestrator.timing import all_of

_CHECK_SECONDS = 1
_JOBS_AT_ONCE = 500
_UNFINISHED = JobFilter(states=frozenset(UNFINISHED_STATES))
log = structlog.get_logger()


async def watch_for_restores(store: Store) -> None:
    """Look for a restore under this running server, until cancelled. Every replica does.

    A write notices one too, and that is enough for the only server of a SQLite file.
    """
    while store.is_shared:
        await asyncio.sleep(_CHECK_SECONDS)
        with contextlib.suppress(Unavailable):
            await store.restores.check()


async def hold_restored_jobs(context: LeaderContext) -> None:
    """Hold every unfinished job of a restore. The scheduler must not run until this returns."""
    store, now = context.store, context.clock.now()
    await store.restores.check()
    if (last := await store.restores.last_job_to_hold()) is None:
        return
    before, count = last + 1, 0
    while page := await store.list_jobs(_JOBS_AT_ONCE, _UNFINISHED, before=before):
        await all_of(
            context.update_job(job.id, lambda job: restored.hold(job, now)) for job in page
        )
        before, count = page[-1].number, count + len(page)
    await store.restores.set_jobs_held(last)
    log.warning("the restored jobs will not run again until `berth release`", unfinished=count)
