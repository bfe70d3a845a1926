"""Lists, pauses and resumes queues."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import structlog

from orchestrator.errors import BadRequest
from orchestrator.intake.context import RequestContext
from orchestrator.plan.simulation import queue_limits
from orchestrator.spec.config import Queue
from orchestrator.spec.messages import suggest
from orchestrator.status import QueueStatus, State
from orchestrator.store.queues import StoredQueue

log = structlog.get_logger()


async def list_queues(context: RequestContext) -> list[QueueStatus]:
    """Return the config's queues, and any other that is paused or has unfinished jobs."""
    return await describe_queues(context, await context.store.count_unfinished())


async def describe_queues(
    context: RequestContext, unfinished: Mapping[tuple[State, str], int]
) -> list[QueueStatus]:
    """Do as `list_queues` does, for a caller that has counted the unfinished jobs already."""
    store, config, now = context.store, context.platform.config, context.clock.now()
    stored, requests = await store.queues.get_all(), await store.queues.sum_requests()
    counts = Counter(unfinished)
    paused = (name for name, it in stored.items() if it.is_paused)
    listed = []
    for name in sorted({*config.queue_names, *paused, *(queue for _, queue in counts)}):
        queue, state = config.queues.get(name, Queue()), stored.get(name, StoredQueue())
        limits, used = queue_limits(config, name), requests.get(name, Counter())
        since = await store.queues.waiting_since(name) if counts[State.QUEUED, name] else None
        status = QueueStatus(
            name=name,
            paused=state.is_paused,
            limits=limits,
            used={it: round(used[it], 9) for it in ("cpu", "memory", *limits)},
            queued=counts[State.QUEUED, name],
            running=counts[State.STARTING, name] + counts[State.RUNNING, name],
            oldest_wait=since and max(0, round((now - since).total_seconds(), 3)),
            weight=queue.weight,
            max_priority=queue.max_priority,
            labels=queue.labels,
            shared_access=queue.shared_access,
            clusters=queue.clusters,
            configured=name in config.queue_names,
            actions=state.actions,
        )
        listed.append(status)
    return listed


async def set_paused(context: RequestContext, name: str, *, is_paused: bool) -> QueueStatus:
    """Stop a queue from starting jobs, or let it again. Its live jobs carry on either way."""
    verb = "pause" if is_paused else "resume"
    context.caller.require_admin(f"{verb} a queue")
    if name not in (known := [queue.name for queue in await list_queues(context)]):
        message = f"There is no queue named {name!r}."
        raise BadRequest(message, remedy=suggest(name, known), code="unknown_queue")
    await context.store.queues.set_paused(name, context.action(verb), is_paused=is_paused)
    log.info("queue changed", queue=name, action=verb, by=context.caller.user)
    named = (queue for queue in await list_queues(context) if queue.name == name)
    return next(named, QueueStatus(name=name, configured=False))
