"""Declares `berth check`."""

from __future__ import annotations

from orchestrator.cli.options import (
    DEFAULT_PLATFORM_OPTIONS,
    NO_OVERRIDES,
    File,
    JobOverrides,
    Output,
    PlatformOptions,
    Server,
)
from orchestrator.cli.program import PLANNING, app, run_async


@app.command(group=PLANNING, sort_key=2)
def check(
    file: File,
    /,
    *,
    server: Server = None,
    output: Output = "text",
    options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS,
    overrides: JobOverrides = NO_OVERRIDES,
) -> int:
    """Say where a job's pods would land, or why they can't and what to change.

    With no --cluster, this reads the live cluster and dry-runs both pods on it.

    Example: `berth check job.yaml --cluster cluster.yaml`
    """
    from orchestrator.cli.handlers import check as handler

    return run_async(handler.check(file, overrides, options, server, output))
