"""Declares `berth cancel`, `rerun` and `priority`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from orchestrator.cli.options import (
    JOB_ARGUMENT,
    NO_FILTERS,
    Assignments,
    Filters,
    IdempotencyKey,
    Output,
    Server,
)
from orchestrator.cli.program import JOBS, app, run_async

JobId = Annotated[str, Parameter(name="ID", help="As `submit` and `list` print it.")]


@app.command(group=JOBS, sort_key=7)
def cancel(
    ids: Annotated[tuple[str, ...], Parameter(name="ID", help="Or else give filters.")] = (),
    /,
    *,
    filters: Filters = NO_FILTERS,
    yes: Annotated[bool, Parameter(alias="-y", help="With filters, don't ask first.")] = False,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Stop jobs, and wait until nothing of them is running.

    Example: `berth cancel --name 'backfill-*' --state queued`
    """
    from orchestrator.cli.handlers import steering as handler

    return handler.cancel(server, ids, filters, output, is_confirmed=yes)


@app.command(group=JOBS, sort_key=8)
def rerun(
    ids: Annotated[list[str], Parameter(name="ID", help="After `--` come the job's arguments.")],
    /,
    *,
    args: Annotated[
        tuple[str, ...],
        Parameter(name=JOB_ARGUMENT, show=False, json_list=False, allow_leading_hyphen=True),
    ] = (),
    assignments: Annotated[
        Assignments | None,
        Parameter(name="--set", help="PATH=VALUE sets any field, as in `executor.memory=4g`."),
    ] = None,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
) -> int:
    """Queue jobs again, with the code that they shipped, and print the new ids.

    Example: `berth rerun ID --set executor.memory=8g -- --day 2026-01-31`
    """
    from orchestrator.cli.handlers import steering as handler

    changes = assignments or ()
    return run_async(handler.rerun(server, ids, args, changes, idempotency_key, output))


@app.command(group=JOBS, sort_key=9)
def priority(
    job_id: JobId,
    priority: Annotated[int, Parameter(name="N", help="A higher one goes first.")],
    /,
    *,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Change a queued job's priority."""
    from orchestrator.cli.handlers import steering as handler

    return run_async(handler.set_priority(server, job_id, priority, output))
