"""Declares `berth run`."""

from __future__ import annotations

from orchestrator.cli.options import (
    DEFAULT_SERVE_OPTIONS,
    NO_OVERRIDES,
    Arguments,
    File,
    IdempotencyKey,
    JobOverrides,
    Output,
    ServeOptions,
    Server,
)
from orchestrator.cli.program import JOBS, app, run_async


@app.command(group=JOBS, sort_key=1)
def run(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    options: ServeOptions = DEFAULT_SERVE_OPTIONS,
    overrides: JobOverrides = NO_OVERRIDES,
) -> int:
    """Run a job, print its output, and exit with its result.

    With no server, Berth runs one for as long as the job lasts. Ctrl-C cancels the job.

    Example: `berth run etl.py --executor-memory 2g -- --day 2026-01-31`
    """
    from orchestrator.cli.handlers import run as handler

    return run_async(handler.run(file, args, overrides, options, server, idempotency_key, output))
