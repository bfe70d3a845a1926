"""Declares `berth simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from orchestrator.cli.garbage import collecting_seldom
from orchestrator.cli.options import (
    DEFAULT_PLATFORM_OPTIONS,
    Output,
    PlatformOptions,
)
from orchestrator.cli.program import PLANNING, app


@app.command(group=PLANNING, sort_key=4)
def simulate(
    workload: Path,
    /,
    *,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    end: Annotated[str | None, Parameter(name="--to")] = None,
    policy: Literal["gang", "naive"] = "gang",
    html: Path | None = None,
    output: Output = "text",
    options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS,
) -> int:
    """Replay a workload on a snapshot, in virtual time.

    Example: `berth simulate burst.yaml --cluster cluster.yaml --html replay.html`

    If the config has `clusters`, each one's `snapshot` takes the place of `--cluster`.

    Parameters
    ----------
    workload
        A file of jobs, with when each arrives or its schedule, and how long it runs.
    start
        When schedules begin, as 2026-01-31T18:00. The default is the workload's `start`, or now.
    end
        When they end, inclusive. A date counts whole. The default is after `length`, or 24 hours.
    policy
        `gang`, the default, is Berth's queue. `naive` is plain submission.
    html
        Also write a page with a timeline of jobs and of node use.
    """
    with collecting_seldom():
        from orchestrator.cli.handlers import simulate as handler

        return handler.simulate(workload, options, start, end, policy, html, output)
