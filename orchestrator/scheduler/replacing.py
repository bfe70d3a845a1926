"""Stops the jobs that one with `replace: true` takes over from, and lets it start once they end.

Guarantees:
- It never runs beside an earlier job of its name and queue: admission does not see it until then.
- Nothing is stopped for a job that could not start, as in a paused queue or on closed clusters.
- Each step starts from what is stored, so a new leader carries on.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Collection
from datetime import datetime

from orchestrator.access.identity import ANYONE, Grant
from orchestrator.check.comparison import of_clusters
from orchestrator.clusters.check_pool import TooManyChecks
from orchestrator.clusters.target import refusals_of, settle_all
from orchestrator.errors import BerthError, Reason
from orchestrator.platform import Platform
from orchestrator.records import PREDECESSORS, JobRecord
from orchestrator.scheduler import lifecycle, waiting_reasons
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.planning import UnreadableSpec, plan_next_attempt, read_spec
from orchestrator.spec import Job
from orchestrator.status import Action
from orchestrator.timing import all_of
from simulator.admission.member import DRAINED


async def replace_jobs(context: LeaderContext, platform: Platform, paused: Collection[str]) -> bool:
    """Move each replacement on by a step. If there was any, call it again whenever a job ends."""
    jobs = [job for job in await context.store.backlog.list_replacing() if job.queue not in paused]
    # Only the newest of a name goes on: the others are among its predecessors.
    newest = {(job.queue, job.name): job for job in reversed(jobs)}
    await all_of(_advance(context, platform, job) for job in newest.values())
    return bool(jobs)


def replaced_by(job: JobRecord, now: datetime) -> Action:
    """Return the action with which a job cancels those that it replaces."""
    return Action(type="replace", user=job.user, time=now, detail=f"{job.id} takes its place.")


async def why_closed(
    context: LeaderContext, platform: Platform, job: JobRecord, spec: str | None = None
) -> Reason | None:
    """Say why no cluster would take the job now, if each that could run it is drained or out."""
    closed = await _closed_clusters(context, platform)
    if not closed or not (spec := spec or (await context.store.get_specs([job])).get(job.number)):
        return None
    try:
        submitted = await asyncio.to_thread(read_spec, platform.config, job, spec)
        names = {it.name for it in platform.targets_for(submitted, job.token_clusters)}
    except (BerthError, UnreadableSpec):  # No cluster would ever take it, and planning says why.
        return None
    awaited = {name: reason for name, reason in closed.items() if name in names}
    has_open = len(awaited) < len(names)
    if not awaited or (has_open and await _could_run_elsewhere(platform, job, submitted, closed)):
        return None
    return of_clusters(awaited)


async def _closed_clusters(context: LeaderContext, platform: Platform) -> dict[str, Reason]:
    if platform.config.clusters:
        await settle_all(platform.targets.values())
    drains, closed = context.closed.drained, {}
    for name, target in platform.targets.items():
        if (cause := target.why_closed(drains)) == DRAINED:
            closed[name] = waiting_reasons.drained(name, drains[name])
        elif cause and (outage := target.outage):
            closed[name] = outage
    return closed


async def _could_run_elsewhere(
    platform: Platform, record: JobRecord, job: Job, closed: Collection[str]
) -> bool:
    """Tell whether any open cluster could ever run the job. With no answer yet, say no."""
    try:
        planned, _ = await asyncio.to_thread(plan_next_attempt, platform, record, job)
    except Exception:  # It must hold up no other job. It is reported when this one is admitted.
        return False
    plans = {it: form.plan for it, form in planned.forms.items() if it.name not in closed}
    refusals = await refusals_of(plans)
    for target in (it for it in plans if it.name not in refusals):
        is_enforced = target.config.placement == "enforce"
        with contextlib.suppress(TooManyChecks):
            if not (is_enforced and await target.placement.is_never(plans[target])):
                return True
    return False


async def _advance(context: LeaderContext, platform: Platform, job: JobRecord) -> None:
    if not job.has_replaced and (closed := await why_closed(context, platform, job)):
        if job.reason != closed:
            attempt = lifecycle.next_attempt(job)
            await context.update_job(job.id, lambda it: lifecycle.hold(it, closed, attempt))
        return
    grant = (Grant.model_validate(job.grant) if job.grant else ANYONE).under(platform.config)
    action = replaced_by(job, now := context.clock.now())
    earlier = await context.store.list_unfinished_namesakes(job)
    await all_of(
        context.update_job(it.id, functools.partial(lifecycle.cancel, now=now, by=action))
        for it in earlier
        if grant.may_read(it) and not it.cancel_requested
    )
    # It is read again, since one that was queued has ended already.
    left = await context.store.list_unfinished_namesakes(job) if earlier else []
    if not left:
        await context.update_job(job.id, _released)
    elif job.reason != (reason := _waiting_for(left[0], grant)):
        changes = {"has_replaced": job.has_replaced or grant.may_read(left[0])}
        attempt = lifecycle.next_attempt(job)
        await context.update_job(job.id, lambda it: lifecycle.hold(it, reason, attempt, **changes))


def _released(job: JobRecord) -> JobRecord:
    is_waiting = job.waits_for == PREDECESSORS
    return job.model_copy(update={"waits_for": "", "reason": None}) if is_waiting else job


def _waiting_for(earlier: JobRecord, grant: Grant) -> Reason:
    if grant.may_read(earlier):
        message = f"The job {earlier.id}, which this one replaces, is being stopped."
        return Reason("replacing", message, "This one starts once nothing of that is running.")
    message = f"The job {earlier.id} has this name, and is not {grant.user}'s to stop."
    return Reason("replacing", message, "Ask its owner or an admin to cancel it.")
