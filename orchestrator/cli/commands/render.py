"""Declares `berth render`."""

from __future__ import annotations

from orchestrator.cli.options import (
    DEFAULT_PLATFORM_OPTIONS,
    NO_OVERRIDES,
    Arguments,
    File,
    JobOverrides,
    Output,
    PlatformOptions,
)
from orchestrator.cli.program import PLANNING, app


@app.command(group=PLANNING, sort_key=1)
def render(
    file: File,
    /,
    *args: Arguments,
    pods: bool = False,
    explain: bool = False,
    output: Output = "text",
    options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS,
    overrides: JobOverrides = NO_OVERRIDES,
) -> int:
    """Print the SparkApplication that Berth would create.

    With several clusters, it is for the first that the job may use. `--set cluster=NAME` picks one.

    Example: `berth render job.yaml --config berth.yaml --explain`

    Parameters
    ----------
    pods
        Print the driver and an executor instead, as Spark will make them.
    explain
        Print the layer that each value came from instead.
    """
    from orchestrator.cli.handlers import render as handler

    return handler.render(file, args, overrides, options, output, pods=pods, explain=explain)
