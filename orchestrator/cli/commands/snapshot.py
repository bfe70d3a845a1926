"""Declares `berth snapshot`."""

from __future__ import annotations

from orchestrator.cli.options import (
    DEFAULT_PLATFORM_OPTIONS,
    Output,
    PlatformOptions,
)
from orchestrator.cli.program import PLANNING, app, run_async


@app.command(group=PLANNING, sort_key=3)
def snapshot(
    *, output: Output = "text", options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS
) -> int:
    """Print the live cluster for --cluster, with no env values, args or secrets.

    Example: `berth snapshot > cluster.yaml`
    """
    from orchestrator.cli.handlers import snapshot as handler

    return run_async(handler.snapshot(options, output))
