"""The task that removes strays, and names the drivers that the database doesn't know.

A stray is an object that appears after its attempt has been removed: a former leader's launch, or
the operator's spark-submit, may still have been on its way. An unknown driver was launched after
the backup that the database came from, or by another Berth, and is never deleted.

Each report is handled by a task of its own, and one that is under way is not taken up again.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools

import structlog

from orchestrator.backends.base import Backend
from orchestrator.clusters.target import Target
from orchestrator.errors import BerthError, NotFound, Unavailable
from orchestrator.plan.planner import default_plan
from orchestrator.platform import Platform
from orchestrator.scheduler.context import LeaderContext
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.timing import backoff

_DRIVERS_REMEMBERED = 10_000
log = structlog.get_logger()


async def remove_strays(context: LeaderContext, platform: Platform) -> None:
    """Handle each attempt without a runner that a backend reports, until cancelled."""
    async with asyncio.TaskGroup() as clusters:
        for target in platform.targets.values():
            clusters.create_task(_remove_strays_of(context, target))


async def _remove_strays_of(context: LeaderContext, target: Target) -> None:
    backend, under_way = target.backend, set[tuple[str, int, str | None]]()
    name_once = functools.lru_cache(_DRIVERS_REMEMBERED)(_name_unknown_driver)

    async def handle(job_id: str, number: int, driver: str | None) -> None:
        is_known = await _remove(context.store, backend, job_id, number)
        if driver and not is_known:
            name_once(job_id, number, driver)
        under_way.remove((job_id, number, driver))

    def on_stray(job_id: str, number: int, driver: str | None) -> None:
        if (job_id, number, driver) not in under_way:
            under_way.add((job_id, number, driver))
            removals.create_task(handle(job_id, number, driver))

    async with asyncio.TaskGroup() as removals:
        with backend.watching_strays(namespaces_of(target.config), on_stray):
            await asyncio.Event().wait()


def namespaces_of(config: Config) -> set[str]:
    """Return the namespaces in which one cluster's jobs run, unless they choose another."""
    namespaces = {config.namespace}
    here = config.cluster_names[0]
    allowed = (name for name, it in config.queues.items() if here in (it.clusters or [here]))
    for queue in (None, *allowed):
        with contextlib.suppress(BerthError):
            namespaces.add(default_plan(config, queue).namespace)
    return namespaces


def _name_unknown_driver(job_id: str, number: int, driver: str) -> None:
    message = "the database doesn't know this driver, so Berth leaves it alone"
    log.warning(message, driver=driver, job=job_id, attempt=number)


async def _remove(store: Store, backend: Backend, job_id: str, number: int) -> bool:
    """Remove an attempt's objects if the store says it has none. Return whether it is known."""
    delays = backoff()
    while True:
        try:
            attempts = (await store.get_job(job_id)).attempts
            for attempt in attempts:
                if attempt.number == number and attempt.removed:
                    log.warning("removing a stray", job=job_id, attempt=number)
                    async with backend.attach(job_id, attempt, lambda: None) as run:
                        await run.remove()
            return any(attempt.number >= number for attempt in attempts)
        except Unavailable:
            await asyncio.sleep(next(delays))
        except NotFound:
            return False
        except BerthError as error:
            log.warning("cannot remove a stray", job=job_id, cause=error.message)
            return True
