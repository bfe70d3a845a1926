"""Says where a job would land, and stores nothing."""

from __future__ import annotations

from orchestrator.check import Report
from orchestrator.intake.context import RequestContext
from orchestrator.intake.steps import plan_for_caller, read_request


async def check_request(context: RequestContext, body: bytes) -> Report:
    """Check a job that the caller could submit: its pods are dry-run with Berth's own rights."""
    document, _ = await read_request(context, body)
    with document.locating():
        plan = await plan_for_caller(context, document.job)
        return await context.platform.inspected.check(context.platform.config, document.job, plan)
