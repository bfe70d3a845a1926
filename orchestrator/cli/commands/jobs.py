"""The commands that run jobs and follow them."""

from __future__ import annotations

from typing import Annotated, Literal

from cyclopts import Parameter, validators

from orchestrator.cli.commands.program import JOBS, app, run_async
from orchestrator.cli.options import (
    DEFAULT_SERVING,
    NO_CHANGES,
    Arguments,
    Changes,
    File,
    IdempotencyKey,
    Output,
    Server,
    Serving,
)

JobIds = Annotated[list[str], Parameter(name="ID", help="As `submit` and `list` print them.")]
StateName = Literal["queued", "starting", "running", "succeeded", "failed", "cancelled"]


@app.command(group=JOBS, sort_key=1)
def run(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    platform: Serving = DEFAULT_SERVING,
    changes: Changes = NO_CHANGES,
) -> int:
    """Run a job, print its output, and exit with its result.

    With no server, Berth runs one for as long as the job lasts. Ctrl-C cancels the job.

    Example: `berth run etl.py --executor-memory 2g -- --day 2026-01-31`
    """
    from orchestrator.cli import running

    return run_async(running.run(file, args, changes, platform, server, idempotency_key, output))


@app.command(group=JOBS, sort_key=2)
def submit(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    changes: Changes = NO_CHANGES,
) -> int:
    """Queue a file's jobs on a server, and print their ids.

    Example: `berth watch $(berth submit job.yaml --set retries=2)`
    """
    from orchestrator.cli import submitting

    return run_async(submitting.submit(file, args, changes, server, idempotency_key, output))


@app.command(name="list", group=JOBS, sort_key=3)
def list_jobs(
    *,
    state: tuple[StateName, ...] = (),
    queue: str | None = None,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """List jobs, newest first."""
    from orchestrator.cli import jobs

    return run_async(jobs.list_jobs(server, state, queue, limit, output))


@app.command(group=JOBS, sort_key=4)
def status(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Show a job, its attempts, and why it waits or failed."""
    from orchestrator.cli import jobs

    return run_async(jobs.status(server, ids, output))


@app.command(group=JOBS, sort_key=5)
def watch(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Follow a job's events, and exit with its result."""
    from orchestrator.cli import jobs

    return run_async(jobs.watch(server, ids, output))


@app.command(group=JOBS, sort_key=6)
def logs(
    job_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    follow: Annotated[bool, Parameter(alias="-f", help="Go on until the job ends.")] = False,
    server: Server = None,
) -> int:
    """Print a driver's output."""
    from orchestrator.cli import jobs

    return run_async(jobs.logs(server, job_id, follow=follow))


@app.command(group=JOBS, sort_key=7)
def cancel(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Stop a job, and wait until nothing of it is running."""
    from orchestrator.cli import jobs

    return run_async(jobs.cancel(server, ids, output))
