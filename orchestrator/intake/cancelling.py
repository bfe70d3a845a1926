"""Cancels jobs, from any replica. The leader hears of it by the commit, and stops the attempt."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import replace

from orchestrator.errors import BadRequest
from orchestrator.intake.context import RequestContext
from orchestrator.intake.finding import Page, find_jobs
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.status import State
from orchestrator.store import JobFilter, signals
from orchestrator.store.writer import Transition
from orchestrator.timing import all_of

_WAIT_SECONDS = 20


async def cancel_job(
    context: RequestContext, job: JobRecord, *, also: Transition = lambda job: job
) -> JobRecord:
    """Return the job once nothing of it runs, or after a while: the cancel is on disk by then.

    `also` is a further change, which commits with the cancel.
    """
    context.caller.require_control(job)
    store, cancel = context.store, _cancel_by_caller(context)
    with store.signals.listen(signals.job_changed(job.id)) as changed:
        job = await store.update_job(job.id, lambda job: also(cancel(job)))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while not job.state.is_final:
                    await changed.wait()
                    changed.clear()
                    job = await store.get_job(job.id)
    return job


async def cancel_matching(
    context: RequestContext, wanted: JobFilter, limit: int, before: int | None, *, dry_run: bool
) -> tuple[Page, int]:
    """Cancel a page of the unfinished jobs that match, and don't wait for them to stop.

    Return them, and the count of those that were passed over because the caller may not.
    """
    context.caller.require_submitter()
    if wanted == JobFilter():
        raise BadRequest(
            "With no filter, this would cancel every job.",
            remedy="Give at least one of name, user, label, queue, state, since and until.",
            code="no_filter",
        )
    if not (states := frozenset(it for it in wanted.states or State if not it.is_final)):
        return Page([], None), 0
    page = await find_jobs(context, replace(wanted, states=states), limit, before)
    jobs = list(filter(context.caller.may_read, page.jobs))
    if not dry_run:
        cancel = _cancel_by_caller(context)
        jobs = await all_of(context.store.update_job(job.id, cancel) for job in jobs)
    return Page(jobs, page.next), len(page.jobs) - len(jobs)


def _cancel_by_caller(context: RequestContext) -> Transition:
    return lambda job: lifecycle.cancel(job, context.clock.now(), context.action("cancel"))
