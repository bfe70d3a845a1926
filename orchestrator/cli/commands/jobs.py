"""Declares `berth list`, `status`, `watch`, `logs`, `ui` and `release`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter, validators

from orchestrator.cli.options import (
    NO_FILTERS,
    Filters,
    Output,
    Server,
)
from orchestrator.cli.program import JOBS, app, run_async

JobIds = Annotated[list[str], Parameter(name="ID", help="As `submit` and `list` print them.")]


@app.command(name="list", group=JOBS, sort_key=3)
def list_jobs(
    *,
    filters: Filters = NO_FILTERS,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """List jobs, newest first.

    Example: `berth list --name 'backfill-*' --label team=data --state failed --since 2h`
    """
    from orchestrator.cli.handlers import jobs as handler

    return run_async(handler.list_jobs(server, filters, limit, output))


@app.command(group=JOBS, sort_key=4)
def status(
    ids: JobIds,
    /,
    *,
    explain: Annotated[
        bool, Parameter(help="Print its settings instead, each with the layer that gave it.")
    ] = False,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Show a job, its attempts, and why it waits or failed."""
    from orchestrator.cli.handlers import jobs as handler

    return run_async((handler.explain if explain else handler.status)(server, ids, output))


@app.command(group=JOBS, sort_key=5)
def watch(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Follow a job's events, and exit with its result."""
    from orchestrator.cli.handlers import jobs as handler

    return run_async(handler.watch(server, ids, output))


@app.command(group=JOBS, sort_key=6)
def logs(
    job_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    follow: Annotated[bool, Parameter(alias="-f", help="Go on until the job ends.")] = False,
    executor: Annotated[
        int | None, Parameter(help="The id of an executor that runs, or that failed.")
    ] = None,
    server: Server = None,
) -> int:
    """Print the output of a job's driver, or of one of its executors."""
    from orchestrator.cli.handlers import jobs as handler

    return run_async(handler.logs(server, job_id, executor, follow=follow))


@app.command(group=JOBS, sort_key=6)
def ui(
    job_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Print a link to a job's Spark UI, and on a terminal open it.

    Once the job has ended, the link is to the history server.
    """
    from orchestrator.cli.handlers import jobs as handler

    return run_async(handler.ui(server, job_id, output))


@app.command(group=JOBS, sort_key=11)
def release(
    ids: Annotated[tuple[str, ...], Parameter(name="ID")] = (),
    /,
    *,
    every: Annotated[
        bool, Parameter(name="--all", help="Every such job that you may cancel.")
    ] = False,
    server: Server = None,
    output: Output = "text",
) -> int:
    """Let a job run that has been held since the database was restored."""
    from orchestrator.cli.handlers import jobs as handler

    return run_async(handler.release(server, ids, output, every=every))
