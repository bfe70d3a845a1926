"""Finds jobs by a filter, a page at a time."""

from __future__ import annotations

from dataclasses import dataclass

from orchestrator.errors import BadRequest
from orchestrator.intake.context import RequestContext
from orchestrator.intake.waiting import with_waiting_reasons
from orchestrator.records import JobRecord
from orchestrator.spec.messages import suggest
from orchestrator.store import JobFilter


@dataclass(frozen=True)
class Page:
    jobs: list[JobRecord]
    next: int | None  # The next page is of the jobs with a lower number.


async def find_jobs(
    context: RequestContext, wanted: JobFilter, limit: int, before: int | None
) -> Page:
    """Return the newest jobs that match. A queue that the config has lost keeps its jobs."""
    store, queue, known = context.store, wanted.queue, context.platform.config.queue_names
    if queue and queue not in known and not await store.queues.has_jobs(queue):
        message = f"queue: There is no queue named {queue!r}."
        raise BadRequest(message, remedy=suggest(queue, known), code="unknown_queue")
    jobs = await store.list_jobs(limit + 1, wanted, before=before)
    cursor = jobs[limit - 1].number if len(jobs) > limit else None
    return Page(await with_waiting_reasons(context, jobs[:limit]), cursor)
