"""Reads a job's recent runs: to advise a size, and to choose one under `sizing: auto`."""

from __future__ import annotations

import asyncio
import glob

from orchestrator.errors import Unavailable
from orchestrator.intake.context import RequestContext
from orchestrator.intake.inspecting import spec_of
from orchestrator.plan import Attempt, Plan
from orchestrator.records import JobRecord
from orchestrator.scheduler.planning import read_spec
from orchestrator.scheduler.resizing import CannotRun, SizeChecker
from orchestrator.sizing.advice import advise
from orchestrator.sizing.first_size import first_sizings
from orchestrator.sizing.history import LAUNCHED, RUNS_READ, History
from orchestrator.sizing.sizes import sizes_of
from orchestrator.spec import Job
from orchestrator.spec.fields import ROLES
from orchestrator.store import JobFilter
from orchestrator.usage import Advice, Sizing


async def advise_job(context: RequestContext, job: JobRecord) -> Advice:
    """Advise a size for the jobs of this one's name and queue."""
    history = await _history_of(context, job.name, job.queue)
    spec, config = await spec_of(context, job), context.platform.config
    submitted = await asyncio.to_thread(read_spec, config, job, spec)
    advice = await asyncio.to_thread(advise, job.name, job.queue, history, submitted)
    if obstacle := await _obstacle_to(advice, context, submitted):
        summary = f"{advice.summary} It could not run here with that size. {obstacle}"
        return advice.model_copy(update={"summary": summary})
    return advice


async def _obstacle_to(advice: Advice, context: RequestContext, job: Job) -> str | None:
    """Say why the job could not have the advised size, if any of its pods would be larger."""
    roles = {role: own for role in ROLES if (own := getattr(advice, role))}
    if all(it.advised.memory_mib <= it.current.memory_mib for it in roles.values()):
        return None
    checker = SizeChecker(context.platform, job.model_copy(update={"sizing": "auto"}), Attempt())
    try:
        written = sizes_of(await checker.plan(None))
        advised = written | {role: it.advised for role, it in roles.items()}
        await checker.plan(Sizing(written=written, current=advised))
    except CannotRun as obstacle:
        return obstacle.cause
    return None


async def first_size(context: RequestContext, job: Job, plan: Plan) -> tuple[Sizing | None, Plan]:
    """Return the sizing of a new job, and its plan with that size.

    A size that could not run here now is passed over, for the one that it was worked out from.
    """
    if plan.sizing != "auto":
        return None, plan
    try:
        history = await _history_of(context, job.title, plan.policy.queue)
    except Unavailable as error:
        if error.code != "indexing":
            raise
        history = History((), context.clock.now())
    chosen, *others = await asyncio.to_thread(
        first_sizings, sizes_of(plan), history, plan.sizing_cap_mib
    )
    checker = SizeChecker(context.platform, job, Attempt(), context.caller.clusters)
    for sizing in others:
        try:
            chosen, plan = sizing, await checker.plan(sizing)
        except CannotRun:
            break
    return chosen, plan


async def _history_of(context: RequestContext, name: str, queue: str) -> History:
    wanted = JobFilter(LAUNCHED, queue, glob.escape(name))
    return History.of(name, await context.store.list_jobs(RUNS_READ, wanted), context.clock.now())
