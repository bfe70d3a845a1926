"""The task that removes strays: objects that appear after their attempt has been removed.

A former leader's launch, or the operator's spark-submit, may still have been on its way. Each stray
is removed by a task of its own, and an attempt has at most one of those at a time.
"""

from __future__ import annotations

import asyncio
import contextlib

import structlog

from orchestrator.backends.base import Backend
from orchestrator.errors import BerthError, NotFound, Unavailable
from orchestrator.plan.planner import default_plan
from orchestrator.platform import Platform
from orchestrator.scheduler.context import LeaderContext
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.timing import backoff

log = structlog.get_logger()


async def remove_strays(context: LeaderContext, platform: Platform) -> None:
    """Remove each stray that the backend reports, until cancelled."""
    backend, under_way = platform.target.backend, set[tuple[str, int]]()

    def on_stray(job_id: str, number: int) -> None:
        if (job_id, number) not in under_way:
            under_way.add((job_id, number))
            removal = removals.create_task(_remove(context.store, backend, job_id, number))
            removal.add_done_callback(lambda _: under_way.remove((job_id, number)))

    async with asyncio.TaskGroup() as removals:
        with backend.watching_strays(_namespaces_of(platform.config), on_stray):
            await asyncio.Event().wait()


def _namespaces_of(config: Config) -> set[str]:
    namespaces = {config.namespace}
    for queue in (None, *config.queues):
        with contextlib.suppress(BerthError):
            namespaces.add(default_plan(config, queue).namespace)
    return namespaces


async def _remove(store: Store, backend: Backend, job_id: str, number: int) -> None:
    """Remove an attempt's objects if the store says that it has none.

    An unknown job is left alone, since it may be another Berth's.
    """
    for delay in backoff():
        try:
            for attempt in (await store.get_job(job_id)).attempts:
                if attempt.number == number and attempt.removed:
                    log.warning("removing a stray", job=job_id, attempt=number)
                    async with backend.attach(job_id, attempt, lambda: None) as run:
                        await run.remove()
            return
        except Unavailable:
            await asyncio.sleep(delay)
        except NotFound:
            return
        except BerthError as error:
            log.warning("cannot remove a stray", job=job_id, cause=error.message)
            return
