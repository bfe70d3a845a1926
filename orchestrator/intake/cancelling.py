"""Cancels a job, from any replica. The leader hears of it by the commit, and stops the attempt."""

from __future__ import annotations

import asyncio
import contextlib

from orchestrator.intake.context import RequestContext
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.store import signals
from orchestrator.store.writer import Transition

_WAIT_SECONDS = 20


async def cancel_job(
    context: RequestContext, job: JobRecord, *, also: Transition = lambda job: job
) -> JobRecord:
    """Return the job once nothing of it runs, or after a while: the cancel is on disk by then.

    `also` is a further change, which commits with the cancel.
    """
    context.caller.require_submitter()
    context.caller.require_owner(job)
    store, now = context.store, context.clock.now
    with store.signals.listen(signals.job_changed(job.id)) as changed:
        job = await store.update_job(job.id, lambda job: also(lifecycle.cancel(job, now())))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while not job.state.is_final:
                    await changed.wait()
                    changed.clear()
                    job = await store.get_job(job.id)
    return job
