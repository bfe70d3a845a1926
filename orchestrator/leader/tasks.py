"""The list of tasks that the leader runs."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

from orchestrator.leader.indexing import index_older_jobs
from orchestrator.leader.leftovers import remove_leftovers
from orchestrator.leader.notifications.task import deliver_notifications
from orchestrator.leader.restored import hold_restored_jobs
from orchestrator.leader.retention import apply_retention
from orchestrator.leader.schedules import give_turns, run_schedules
from orchestrator.leader.strays import remove_strays
from orchestrator.leader.supervisor import BackgroundTask, Supervisor
from orchestrator.platform import Platform
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.scheduler import Scheduler
from orchestrator.store.writer import NotLeader
from orchestrator.telemetry.metrics import Metrics


@contextlib.asynccontextmanager
async def running_leader_tasks(
    context: LeaderContext, supervisor: Supervisor, metrics: Metrics, *, is_private: bool
) -> AsyncIterator[None]:
    """Run the tasks for as long as the block lasts. Jobs outlive it, for the next leader.

    The private server of `berth run` ends with its job, so it runs no schedule and notifies no one.
    """
    scheduler, with_each_config = Scheduler(context), context.platform.run_with_each
    strays = functools.partial(remove_strays, context)
    leftovers = functools.partial(remove_leftovers, context)
    retention = functools.partial(apply_retention, context, metrics.notifications)

    async def schedule() -> None:
        with contextlib.suppress(NotLeader):
            await hold_restored_jobs(context)
            await scheduler.run()

    async def record_queues(platform: Platform) -> None:
        await context.store.queues.set_configured(platform.config.queue_names)
        await asyncio.Event().wait()  # Until the next config.

    tasks = [
        BackgroundTask("scheduler", schedule, is_essential=True),
        BackgroundTask("hold_reasons", scheduler.held_jobs.write_reasons),
        BackgroundTask("turns", lambda: give_turns(context)),
        BackgroundTask("strays", lambda: with_each_config(strays)),
        BackgroundTask("leftovers", lambda: with_each_config(leftovers)),
        BackgroundTask("retention", lambda: with_each_config(retention)),
        BackgroundTask("queues", lambda: with_each_config(record_queues)),
        BackgroundTask("indexing", lambda: index_older_jobs(context.store)),
    ]
    if not is_private:
        tasks.append(BackgroundTask("schedules", lambda: run_schedules(context, metrics)))
        notify = functools.partial(deliver_notifications, context, metrics.notifications)
        tasks.append(BackgroundTask("notifications", notify))
    async with contextlib.aclosing(scheduler), supervisor.running(tasks):
        yield
