"""Says where a job would land, and stores nothing."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from orchestrator.check import Report
from orchestrator.check.comparison import best_of
from orchestrator.check.file_checks import with_file_warnings
from orchestrator.clusters.acceptance import refused_reports
from orchestrator.clusters.comparing import report_on
from orchestrator.clusters.target import Target, refusals_of, settle_all
from orchestrator.errors import Unavailable
from orchestrator.intake.context import RequestContext
from orchestrator.intake.sizing import first_size
from orchestrator.intake.steps import PlannedRequest, plan_request
from orchestrator.plan import Plan, make_plan
from orchestrator.plan.attempted import as_attempted
from orchestrator.scheduler import waiting_reasons
from orchestrator.spec import Job
from simulator import Verdict


async def check_request(context: RequestContext, body: bytes) -> Report:
    """Check a job that the caller could submit: its pods are dry-run with Berth's own rights."""
    platform, request = context.platform, await plan_request(context, body)
    target, written = next(iter(request.plans.items()))
    _, plan = await first_size(context, request.document.job, written)
    with request.document.locating():
        job = as_attempted(request.document.job, plan)
        if platform.config.clusters:
            report = await _check_on_each(context, request, job)
        else:
            report = await platform.inspected(target).check(platform.config, job, plan)
    return await asyncio.to_thread(with_file_warnings, report, request.document)


async def _check_on_each(context: RequestContext, request: PlannedRequest, job: Job) -> Report:
    refusals = await refusals_of(request.plans)
    if len(refusals) == len(request.plans):  # Placement can be checked before there is an image.
        refusals = {}
    reports = {it.cluster: it for it in refused_reports(job, {**request.refusals, **refusals})}
    plans = {it: plan for it, plan in request.plans.items() if it.name not in refusals}
    await settle_all(plans)
    stored = await context.store.clusters.get_all()
    for target, written in plans.items():  # In turn, so that one request cannot fill a lane.
        is_resized = job is not request.document.job
        plan = await asyncio.to_thread(make_plan, target.config, job) if is_resized else written
        report = await report_on(job, target.name, _check(target, job, plan))
        closed = stored.get(target.name)
        if closed and closed.state != "open" and report.verdict is not Verdict.NEVER:
            drained = waiting_reasons.drained(target.name, closed.actions[-1])
            report = replace(report, verdict=Verdict.WAIT, reasons=(drained, *report.reasons))
        reports[target.name] = report
    return best_of([reports[name] for name in context.platform.targets if name in reports])


async def _check(target: Target, job: Job, plan: Plan) -> Report:
    if outage := target.outage:
        raise Unavailable.from_reason(outage)
    async with target.health.while_answering():
        return await target.view.check(target.config, job, plan)
