"""Declares `berth submit`."""

from __future__ import annotations

from orchestrator.cli.options import (
    NO_OVERRIDES,
    Arguments,
    File,
    IdempotencyKey,
    JobOverrides,
    Output,
    Server,
)
from orchestrator.cli.program import JOBS, app, run_async


@app.command(group=JOBS, sort_key=2)
def submit(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    overrides: JobOverrides = NO_OVERRIDES,
) -> int:
    """Queue a file's jobs on a server, and print their ids.

    Example: `berth watch $(berth submit job.yaml --set retries=2)`
    """
    from orchestrator.cli.handlers import submit as handler

    return run_async(handler.submit(file, args, overrides, server, idempotency_key, output))
