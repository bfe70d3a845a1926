"""Declares `berth snapshot`."""

from __future__ import annotations

from orchestrator.cli.options import DEFAULT_LIVE_OPTIONS, LiveOptions, Output
from orchestrator.cli.program import PLANNING, app, run_async


@app.command(group=PLANNING, sort_key=3)
def snapshot(
    *,
    cluster: str | None = None,
    output: Output = "text",
    options: LiveOptions = DEFAULT_LIVE_OPTIONS,
) -> int:
    """Print the live cluster for `check` and `simulate`, with no env values, args or secrets.

    Example: `berth snapshot > cluster.yaml`

    Parameters
    ----------
    cluster
        The name of one of the config's `clusters`, if it has several.
    """
    from orchestrator.cli.handlers import snapshot as handler

    return run_async(handler.snapshot(options, cluster, output))
