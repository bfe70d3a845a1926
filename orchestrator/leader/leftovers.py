"""The task that removes what was left on a lost cluster, once that answers again.

Guarantees:
- An attempt's objects are deleted only once its job has given it up.
- A leftover stays on record until nothing of it exists, through restarts and its job's retention.
- No cluster waits for another.
"""

from __future__ import annotations

import asyncio
import contextlib

import structlog

from orchestrator.clusters.target import Target
from orchestrator.errors import BerthError, NotFound
from orchestrator.platform import Platform
from orchestrator.records import AttemptRecord
from orchestrator.scheduler.context import LeaderContext
from orchestrator.store import Store, signals
from orchestrator.timing import all_of, wait_for

_RETRY_SECONDS = 5
log = structlog.get_logger()


async def remove_leftovers(context: LeaderContext, platform: Platform) -> None:
    """Keep each cluster free of leftovers, until cancelled."""
    async with asyncio.TaskGroup() as clusters:
        for target in platform.targets.values():
            clusters.create_task(_keep_removing(context.store, platform, target))


async def _keep_removing(store: Store, platform: Platform, target: Target) -> None:
    with (
        store.signals.listen(signals.LEFTOVERS) as changed,
        target.health.changes.subscribed(changed.set),
    ):
        while True:
            changed.clear()
            left = [] if target.health.outage else await store.clusters.list_leftovers(target.name)
            await all_of(_remove(store, platform, target, *each) for each in left)
            await wait_for(changed, _RETRY_SECONDS if left else None)


async def _remove(
    store: Store, platform: Platform, target: Target, job_id: str, attempt: AttemptRecord
) -> None:
    with contextlib.suppress(NotFound):
        job = await store.get_job(job_id)
        if job.is_open and job.attempt.number == attempt.number:
            return
    try:
        backend = await platform.backend_of(attempt)
        async with (
            target.health.while_answering(),
            backend.attach(job_id, attempt, lambda: None) as run,
        ):
            await run.remove()
            if not await run.confirm_removal():  # The cluster may answer before its watch is back.
                return
    except BerthError as error:
        log.warning("cannot remove a leftover yet", job=job_id, cause=error.message)
        return
    await store.clusters.forget_leftover(target.name, job_id, attempt.number)
    log.info("removed a leftover", cluster=target.name, job=job_id, attempt=attempt.number)
