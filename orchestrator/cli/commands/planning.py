"""The commands that say what would happen, and run nothing."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from orchestrator.cli.commands.program import PLANNING, app, run_async
from orchestrator.cli.options import (
    DEFAULT_PLATFORM,
    NO_CHANGES,
    Arguments,
    Changes,
    File,
    Output,
    Platform,
    Server,
)


@app.command(group=PLANNING, sort_key=1)
def render(
    file: File,
    /,
    *args: Arguments,
    pods: bool = False,
    explain: bool = False,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
    changes: Changes = NO_CHANGES,
) -> int:
    """Print the SparkApplication that Berth would create.

    Example: `berth render job.yaml --config berth.yaml --explain`

    Parameters
    ----------
    pods
        Print the driver and an executor instead, as Spark will make them.
    explain
        Print the layer that each value came from instead.
    """
    from orchestrator.cli import rendering

    return rendering.render(file, args, changes, platform, output, pods=pods, explain=explain)


@app.command(group=PLANNING, sort_key=2)
def check(
    file: File,
    /,
    *,
    server: Server = None,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
    changes: Changes = NO_CHANGES,
) -> int:
    """Say where a job's pods would land, or why they can't and what to change.

    With no --cluster, this reads the live cluster and dry-runs both pods on it.

    Example: `berth check job.yaml --cluster cluster.yaml`
    """
    from orchestrator.cli import inspecting

    return run_async(inspecting.check(file, changes, platform, server, output))


@app.command(group=PLANNING, sort_key=3)
def snapshot(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """Print the live cluster for --cluster, with no env values, args or secrets.

    Example: `berth snapshot > cluster.yaml`
    """
    from orchestrator.cli import inspecting

    return run_async(inspecting.snapshot(platform, output))


@app.command(group=PLANNING, sort_key=4)
def simulate(
    workload: Path,
    /,
    *,
    policy: Literal["gang", "naive"] = "gang",
    html: Path | None = None,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
) -> int:
    """Replay a workload on a snapshot, in virtual time.

    Example: `berth simulate burst.yaml --cluster cluster.yaml --html replay.html`

    Parameters
    ----------
    workload
        A file of jobs, with when each arrives and how long it runs.
    policy
        `gang`, the default, is Berth's queue. `naive` is plain submission.
    html
        Also write a page with a timeline of jobs and of node use.
    """
    from orchestrator.cli import simulating

    return simulating.simulate(workload, platform, policy, html, output)
