"""Says where a job would land, and stores nothing."""

from __future__ import annotations

import asyncio

from orchestrator.check import Report
from orchestrator.check.file_checks import with_file_warnings
from orchestrator.intake.context import RequestContext
from orchestrator.intake.sizing import first_size
from orchestrator.intake.steps import plan_request
from orchestrator.plan.attempted import as_attempted


async def check_request(context: RequestContext, body: bytes) -> Report:
    """Check a job that the caller could submit: its pods are dry-run with Berth's own rights."""
    platform, request = context.platform, await plan_request(context, body)
    _, plan = await first_size(context, request.document.job, request.plan)
    with request.document.locating():
        job = as_attempted(request.document.job, plan)
        report = await platform.inspected.check(platform.config, job, plan)
    return await asyncio.to_thread(with_file_warnings, report, request.document)
