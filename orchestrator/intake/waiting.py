"""Tells what a queued job's record doesn't hold: its position, and why it waits.

Admission stores the reasons of the jobs that it looks at. Those of the others are worked out as
they are read, so that a pause or a full cluster does not cost a write for each of a million jobs.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from orchestrator.errors import Reason
from orchestrator.intake.context import RequestContext
from orchestrator.records import NO_LINE, TURN, JobRecord
from orchestrator.scheduler import waiting_reasons
from orchestrator.schedules.reasons import waiting_for_turn
from orchestrator.status import State
from simulator.rules.lines import LINE_DEPTH

# A job with no reason by then is one that admission has not reached.
_ADMISSION_DELAY = timedelta(seconds=3)


async def with_queue_position(context: RequestContext, job: JobRecord) -> JobRecord:
    """Give a queued job its position, and its present reason."""
    if job.state is not State.QUEUED:
        return job
    (job,) = await with_waiting_reasons(context, [job])
    return job.model_copy(update={"position": await context.store.backlog.position_of(job)})


async def with_waiting_reasons(
    context: RequestContext, jobs: Sequence[JobRecord]
) -> list[JobRecord]:
    if not (waiting := [job for job in jobs if job.state is State.QUEUED and not job.is_parked]):
        return list(jobs)
    queues, overdue = context.store.queues, context.clock.now() - _ADMISSION_DELAY
    pauses, shared = await queues.get_pauses(), await _reasons_from_lines(context, waiting)
    shared |= await _reasons_from_turns(context, waiting)
    in_line = waiting_reasons.in_line(context.platform, await queues.count_live())

    def reason_of(job: JobRecord) -> Reason | None:
        if pause := pauses.get(job.queue):
            return waiting_reasons.paused(job.queue, pause)
        stored = shared.get(job.id) or job.reason
        if stored and stored.code != waiting_reasons.PAUSED:
            return stored
        return in_line if job.submitted_at < overdue else None

    reasons = {job.id: reason_of(job) for job in waiting}
    return [
        job.model_copy(update={"reason": reasons[job.id]}) if job.id in reasons else job
        for job in jobs
    ]


async def _reasons_from_lines(
    context: RequestContext, waiting: Sequence[JobRecord]
) -> dict[str, Reason]:
    """Return, for each job far back in a line, the reason that admission keeps true of its head."""
    store, now, reasons = context.store, context.clock.now(), dict[str, Reason]()
    lines = {job.waits_for: job.queue for job in waiting if job.waits_for not in NO_LINE}
    for line, queue in lines.items():
        front = [it.id for it in await store.backlog.list_due(queue, LINE_DEPTH, now, line=line)]
        for head in await store.get_jobs(front[:1]):
            if head.reason and head.state is State.QUEUED and not head.attempts:
                behind = (job.id for job in waiting if job.waits_for == line)
                public = Reason(head.reason.code, head.reason.message, head.reason.remedy)
                reasons |= {job_id: public for job_id in behind if job_id not in front}
    return reasons


async def _reasons_from_turns(
    context: RequestContext, waiting: Sequence[JobRecord]
) -> dict[str, Reason]:
    """Name, for each job that waits for its schedule's others, the one whose turn it is."""
    schedules = {job.id: job.schedule for job in waiting if job.schedule and job.waits_for == TURN}
    firsts = {name: await context.store.turns.first_of(name) for name in set(schedules.values())}
    return {
        job_id: waiting_for_turn(name, first)
        for job_id, name in schedules.items()
        if (first := firsts[name]) and first != job_id
    }
