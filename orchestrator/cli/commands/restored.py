"""Declares `berth restored`."""

from __future__ import annotations

from orchestrator.cli.options import DEFAULT_PLATFORM_OPTIONS, PlatformOptions
from orchestrator.cli.program import SETUP, app, run_async


@app.command(group=SETUP, sort_key=6)
def restored(*, options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS) -> int:
    """Tell Berth that its database has been restored from a backup.

    Run it before you start the servers. They then reuse no id, and hold the backup's unfinished
    jobs, which may have run since, until `berth release` or `berth cancel`.
    """
    from orchestrator.cli.handlers import restored as handler

    return run_async(handler.restored(options))
